// fixtures/format-1.hotline is `hotline record -a threading -- sh -c 'sleep 0.2; ./shares 0.5'` in
// the first format. Results outlive versions, so it is never made again: a new format adds a file.
import assert from "node:assert/strict";
import path from "node:path";

import { ROOT, test } from "../support/hotline.js";

test("a result in the first format opens, with the figures that it always had", (scratch) => {
  const view = (name, ...filters) => scratch.view(name, filters, path.join(ROOT, "tests/fixtures/format-1.hotline"));
  const summary = view("summary");
  assert.deepEqual([summary.state, summary.samples, summary.cpu_s, summary.elapsed_s], ["finished", 496, 0.497492, 1.600478]);
  assert.deepEqual(summary.hotspots.slice(0, 3).map((row) => [row.function, row.samples]), [["parse", 289], ["compress", 145], ["checksum", 50]]);
  assert.equal(view("waits").rows.find((row) => row.kind === "sleep").wait_s.toFixed(3), "0.201");
  assert.match(view("source", "--function", "parse").rows.find((row) => row.self > 0.2).text, /the hottest line/);
});
