// Every page, over a result with hostile names: see tests/programs/long_name.cc.
import assert from "node:assert/strict";
import path from "node:path";

import { NEEDS_ROOT, PROGRAMS } from "../support/hotline.js";
import { journeys } from "./viewer.js";

const VIEWS = "summary hotspots bottom-up top-down callers flame source threads waits heat-map counters modules".split(
  " ",
);
const PLACES = [{}, { page: "record" }, ...VIEWS.map((view) => ({ result: "r", view }))];

function prepare(scratch) {
  scratch.run(["g++", "-O2", "-g", "-pthread", path.join(PROGRAMS, "long_name.cc"), "-o", "long_name"]);
  scratch.record(["--analysis", "threading", "--", "./long_name", 0.5]);
}

journeys("every page", { prepare }, (journey) => {
  for (const [colorScheme, width, height] of [
    ["light", 1920, 1080],
    ["dark", 768, 1024],
  ]) {
    journey(
      `is accessible and fits the window: ${colorScheme}, ${width} pixels wide`,
      { colorScheme, viewport: { width, height } },
      async (viewer) => {
        for (const place of PLACES) {
          await viewer.visit(place);
          assert.equal(await viewer.page.getByText("could not be loaded").count(), 0, JSON.stringify(place));
          await viewer.assertFits();
          await viewer.assertAccessible();
        }
        assert.equal(await viewer.page.locator("html").getAttribute("data-theme"), colorScheme);
      },
    );
  }

  journey("every column that offers to sort does, and every grouping loads", async (viewer) => {
    const { page } = viewer;
    const columns = "margin,samples,idle,poor,ok,ideal,over,spin,overhead,wait";
    for (const view of ["hotspots", "top-down", "threads", "waits", "modules"]) {
      await viewer.visit({ result: "r", view, columns });
      for (const heading of await page.getByRole("columnheader").getByRole("button").all()) {
        await heading.dispatchEvent("click");
        await viewer.settled();
        assert.ok(await heading.locator("..").getAttribute("aria-sort"));
      }
      for (const grouping of await viewer.control("combobox", "Group by").locator("option").allTextContents()) {
        await viewer.control("combobox", "Group by").selectOption({ label: grouping });
        await viewer.settled();
        await page.locator("[role=rowgroup] > [role=row]").first().waitFor();
      }
    }
  });

  journey("a name of 2,000 characters leads to its source, and markup stays text", async (viewer) => {
    await viewer.visit({ result: "r", view: "hotspots" });
    assert.ok((await viewer.rows("Hotspots").first().locator(".name .clip").textContent()).length > 2000);
    await viewer
      .rows("Hotspots")
      .first()
      .dblclick({ position: { x: 20, y: 10 } });
    assert.match(await viewer.selected("Source").innerText(), /<\/script><img src=x onerror/);
    await viewer.assertFits();
    assert.equal(await viewer.page.locator("#viewer :is(img, script)").count(), 0);
  });

  journey("ticking a thread on the timeline filters the views", async (viewer) => {
    await viewer.visit({ result: "r", view: "threads" });
    await viewer.begins("Threads", ["<script>", "long_name"]);
    await viewer.page.getByRole("checkbox", { name: "<script>" }).check();
    await viewer.row("Threads", "long_name").nth(1).waitFor({ state: "detached" });
    assert.deepEqual(await viewer.rows("Threads").locator(":scope > :first-child").allTextContents(), ["<script>"]);
  });

  journey("a wait names its lock, its stack and the thread that ended it", NEEDS_ROOT, async (viewer) => {
    await viewer.visit({ result: "r", view: "waits" });
    await viewer.select("Waits", "ledger_lock");
    const side = viewer.control("complementary", "Stacks and wakers");
    await side.getByText("audit", { exact: true }).first().waitFor();
    await side.getByText("Woken by <script>").first().waitFor();
    await viewer.tab("Hotspots");
    await viewer.control("button", "Wait").click();
    await viewer.control("searchbox", "Search functions").fill("audit");
    await viewer.begins("Hotspots", ["audit"]);
  });

  journey("the first page is under 200 KB, and the theme is remembered", async (viewer) => {
    await viewer.visit();
    const sizes = await viewer.page.evaluate(() =>
      performance.getEntries().map((entry) => (/\/api\//.test(entry.name) ? 0 : (entry.transferSize ?? 0))),
    );
    const bytes = sizes.reduce((sum, size) => sum + size);
    assert.ok(bytes > 20_000 && bytes < 200_000, `${bytes} bytes`);
    await viewer.control("button", "Switch to the dark theme").click();
    await viewer.page.reload();
    await viewer.control("button", "Switch to the light theme").waitFor();
  });
});
