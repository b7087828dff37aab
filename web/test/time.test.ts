import assert from "node:assert/strict";
import test from "node:test";
import { spanText, ticks } from "../src/logic/axis";
import { loadSteps } from "../src/logic/continuous";
import { cellAt, cellSpan, heatGrid, MOST_COLUMNS } from "../src/logic/heat";
import { coveringPages, rowAfterKey, visibleRows } from "../src/logic/scrolling";
import { pan, timeAt, width, zoom } from "../src/logic/span";
import { statesAt } from "../src/logic/states";
import { seeded } from "./random";

test("no run of zooms and pans leaves the recording or ends in nothing", () => {
  const random = seeded(3);
  const bounds = { from: 0, to: 60 };
  for (let step = 0, span = bounds; step < 2000; step++) {
    span = random() < 0.5 ? zoom(span, 8 ** (random() * 2 - 1), random(), bounds) : pan(span, random() * 4 - 2, bounds);
    assert.ok(span.from >= 0 && span.to <= 60 + 1e-9 && width(span) > 0.0009);
    const labels = ticks(span, 10).map(({ label }) => label);
    assert.ok(labels.length >= 3 && labels.length <= 11 && new Set(labels).size === labels.length, labels.join());
  }
});

test("an axis by the clock has round local times, and a brief one has milliseconds", () => {
  process.env.TZ = "Asia/Kolkata";
  const origin = Date.parse("2020-01-02T03:09:58.250+05:30") / 1000;
  const labels = (to: number, start?: number) => ticks({ from: 0, to }, 3, start).map(({ label }) => label);
  assert.deepEqual(labels(1.4, origin), ["03:09:58.5", "03:09:59.0", "03:09:59.5"]);
  assert.deepEqual(labels(40, origin), ["03:10:00", "03:10:15", "03:10:30"]);
  assert.deepEqual(labels(3 * 3600, origin), ["04:00", "05:00", "06:00"]);
  assert.deepEqual(labels(2 * 86_400, origin), ["2020-01-03", "2020-01-04"]);
  assert.equal(ticks({ from: 0, to: 40 }, 3, origin)[0]?.time, 1.75);
  assert.equal(spanText({ from: 1.75, to: 601.75 }, origin), "03:10:00 – 03:20:00");
  assert.deepEqual(labels(0.0005), ["0.0 ms", "0.2 ms", "0.4 ms"]);
});

test("a zoom keeps the time under the pointer in place", () => {
  assert.equal(timeAt(zoom({ from: 0, to: 8 }, 0.5, 0.25, { from: 0, to: 8 }), 0.25), 2);
});

test("what recurs each second falls in one row of the heat map", () => {
  const grid = heatGrid({ from: 0, to: 9.5 });
  assert.deepEqual(cellSpan(grid, cellAt(grid, 0.35, 0.5)), { from: 3.5, to: 3.52 });
  assert.deepEqual(cellSpan(grid, cellAt(grid, 1, 1), 0), { from: 0, to: 10 });
  for (const to of [0.01, 299, 301, 86_400]) assert.ok(heatGrid({ from: 0.005, to }).columns <= MOST_COLUMNS);
});

test("spinning is not drawn twice", () => {
  assert.deepEqual(statesAt({ running: [0.75], spin: [0.25], waiting: [0] }, 0), [
    ["running", 0.5],
    ["spin", 0.25],
  ]);
});

test("a gap in a continuous recording is a gap in its strip, and targets add up but overlaps do not", () => {
  const segment = (target: string, since: number, until: number, cpu_s: number) => ({ target, since, until, cpu_s });
  const segments = [segment("a", 0, 6, 6), segment("b", 0, 10, 5), segment("a", 5, 10, 10), segment("a", 30, 40, 5)];
  assert.deepEqual(loadSteps(segments), { times: [0, 5, 10, 20, 30, 40], values: [1.5, 2.5, 2.5, null, 0.5, 0.5] });
});

test("the pages that are asked for cover the rows on screen, and little more", () => {
  const random = seeded(4);
  for (let round = 0; round < 500; round++) {
    const scrollTop = random() * 26 * 49_970;
    const { offset, limit } = coveringPages(visibleRows(scrollTop, 700, 26, 50_000), 100);
    assert.ok(offset * 26 <= scrollTop && (offset + limit) * 26 >= scrollTop + 700 && limit <= 200);
  }
  assert.deepEqual(
    ["End", "ArrowUp", "x"].map((key) => rowAfterKey(key, 0, 50, 10)),
    [49, 0, undefined],
  );
});
