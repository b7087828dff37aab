// Reading a finished result whose answer is known: see tests/programs/shares.c.
import assert from "node:assert/strict";
import fs from "node:fs";
import { pathToFileURL } from "node:url";

import { assertNear, waitFor } from "../support/hotline.js";
import { journeys } from "./viewer.js";

const HOTTEST = ["parse", "compress", "checksum"];
const CALLEES = "Function and its callees";
const CALLERS = "Function and its callers";

const percentIn = async (locator) => Number(/([\d.]+)%/.exec(await locator.innerText())[1]);

function prepare(scratch) {
  const program = scratch.build("shares");
  scratch.record(["--", program, 1]);
  scratch.record(["--event", "cpu-clock,page-faults", "--", program, 0.5], { output: "half.hotline" });
  fs.writeFileSync(scratch.path("paths.folded"), "main;parse;read 600\nmain;emit;read 100\n");
  scratch.hotline(["import", "paths.folded", "-o", "paths.hotline"]);
}

journeys("a finished result", { prepare }, (journey) => {
  journey("two clicks lead from the first page to the hot source line", async (viewer) => {
    await viewer.visit();
    await viewer.control("link", "r").click();
    await viewer.begins("Top hotspots", HOTTEST);
    assertNear("parse's share", await percentIn(viewer.row("Top hotspots", "parse")), 60, 8);
    await viewer.control("link", "parse").click();
    assert.match(await viewer.selected("Source").innerText(), /the hottest line/);
    await viewer.selected("Assembly").waitFor();
    assert.ok(
      (await viewer.table("Assembly").locator(".linked").count()) > 1,
      "the line's instructions are not marked",
    );
  });

  journey("the address holds the state but not the token, so reload and Back work", async (viewer) => {
    const { page } = viewer;
    await viewer.visit({ result: "r", view: "hotspots" });
    assert.deepEqual(await viewer.place(), { result: "r", view: "hotspots" });
    await viewer.begins("Hotspots", HOTTEST);
    await viewer.control("button", "Total").click();
    await viewer.settled();
    await viewer.select("Hotspots", "store");
    await page.getByRole("complementary").getByText("compress").first().waitFor();
    await page.getByText("Columns").click();
    await viewer.control("checkbox", "Samples").check();
    await viewer.place("sort", "function", "columns");
    await page.reload();
    assert.match(await viewer.selected("Hotspots").innerText(), /^store/);
    await viewer.control("button", "Samples").waitFor();
    await page.goBack();
    await viewer.begins("Hotspots", HOTTEST);
    await viewer.control("searchbox", "Search functions").fill("CHECK");
    await viewer.begins("Hotspots", ["checksum"]);
  });

  journey("a module's row opens into its functions", async (viewer) => {
    await viewer.visit({ result: "r", view: "hotspots" });
    await viewer.control("combobox", "Group by").selectOption("module");
    await viewer.begins("Hotspots", ["shares"]);
    await viewer
      .rows("Hotspots")
      .first()
      .dblclick({ position: { x: 20, y: 10 } });
    await viewer.begins("Hotspots", HOTTEST);
    assert.equal((await viewer.place("module")).module, "shares");
  });

  journey("the keyboard alone walks a tree to the callers and the source", async (viewer) => {
    const { page } = viewer;
    await viewer.visit({ result: "r", view: "bottom-up" });
    await viewer.table(CALLERS).focus();
    for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
    await viewer.begins(CALLERS, ["parse", "compress", "store", "main"]);
    await waitFor("the whole chain in the address", async () => (await viewer.place("open")).open.includes(","));
    await page.reload();
    await viewer.begins(CALLERS, ["parse", "compress", "store", "main"]);
    await viewer.table(CALLERS).focus();
    for (const key of ["ArrowDown", "c"]) await page.keyboard.press(key);
    await viewer.begins("Called by", ["main"]);
    await viewer.begins("Calls", ["compress", "checksum"]);
    await viewer.tab("Source");
    assert.match(await viewer.selected("Source").innerText(), /compress\(seconds/);
    await page.keyboard.press("n");
    await viewer.selected("Source").getByText("checksum").waitFor();
    await page.keyboard.press("p");
    await viewer.selected("Source").getByText("compress").waitFor();
  });

  journey("top-down opens along the hot path, and closes again", async (viewer) => {
    await viewer.visit({ result: "r", view: "top-down" });
    assertNear("parse's share", await percentIn(viewer.row(CALLEES, "parse")), 60, 8);
    await viewer.row(CALLEES, "store").getByRole("button", { name: "Expand" }).click();
    await viewer.row(CALLEES, "checksum").waitFor();
    await viewer.row(CALLEES, "main").getByRole("button", { name: "Collapse" }).click();
    await viewer.row(CALLEES, "parse").waitFor({ state: "detached" });
    await viewer.control("combobox", "Group by").selectOption("thread");
    await viewer.row(CALLEES, "parse").waitFor();
    await viewer.begins(CALLEES, ["shares", "_start"]);
  });

  journey("a tree row's stacks are those of its own path, and counts have bars", async (viewer) => {
    const stacks = viewer.control("complementary", "Heaviest stacks").locator("summary");
    const shows = (pattern) => waitFor(String(pattern), async () => pattern.test((await stacks.allTextContents()).join("|")));
    await viewer.visit({ result: "paths", view: "top-down" });
    await viewer.select(CALLEES, "read");
    await shows(/^100.0%600 ·[^|]*$/);
    await viewer.tab("Bottom-up");
    await shows(/^85.7%600 .*\|14.3%100 ·[^|]*$/);
    await viewer.row(CALLERS, "read").getByRole("button", { name: "Expand" }).click();
    await viewer.select(CALLERS, "emit");
    await shows(/^100.0%100 ·[^|]*$/);

    await viewer.visit({ result: "half", view: "hotspots", event: "page-faults" });
    const bar = viewer.rows("Hotspots").first().locator(".bar");
    assertNear("the longest bar", (await bar.locator("i").boundingBox()).width, (await bar.boundingBox()).width, 1);
  });

  journey("the flame graph searches, inverts, zooms and opens the source", async (viewer) => {
    const { page } = viewer;
    const graph = viewer.control("application", "Flame graph");
    await viewer.visit({ result: "r", view: "flame" });
    await viewer.control("searchbox", "Search functions").fill("store");
    assertNear("the matched share", await percentIn(page.getByText("matched")), 40, 8);
    await viewer.control("checkbox", "Inverted").check();
    await viewer.settled();
    // The leaves are in name order, so parse covers this spot whatever small ones there are.
    const position = { x: (await graph.boundingBox()).width * 0.7, y: 30 };
    await graph.hover({ position });
    assert.match(await page.getByRole("tooltip").innerText(), /^parse/);
    await graph.click({ position });
    await viewer.place("path");
    await viewer.settled();
    await page.keyboard.press("ArrowDown");
    await viewer.sees(/· load$/);
    await graph.dblclick({ position: { x: 5, y: 30 } });
    assert.match(await viewer.selected("Source").innerText(), /the hottest line/);
  });

  journey("a range dragged on the timeline or the heat map filters every view", async (viewer, scratch) => {
    const { page } = viewer;
    const surface = viewer.control("application", "Time range");
    await viewer.visit({ result: "r", view: "summary" });
    await viewer.drag(surface, [0.25, 0.4], [0.75, 0.4]);
    const { from, to } = await viewer.place("from", "to");
    assertNear("the range's share", (to - from) / scratch.view("summary").elapsed_s, 0.5, 0.01);
    await viewer.tab("Hotspots");
    const { parse } = scratch.hotspots(["--from", from, "--to", to]);
    assertNear(
      "parse's time",
      Number(/([\d.]+) s/.exec(await viewer.row("Hotspots", "parse").innerText())[1]),
      parse.self_s,
      0.001,
    );

    await viewer.control("button", "Zoom to range").click();
    assert.equal((await viewer.place("zoom")).zoom, `${from},${to}`);
    await viewer.control("button", "Show all").click();
    await viewer.control("button", "Remove the time filter").click();
    let across = 0;
    await waitFor("a stack under the pointer", async () => {
      await surface.hover({ position: { x: 100 + ((across += 37) % 900), y: 72 } });
      return page
        .getByRole("tooltip")
        .getByText("main", { exact: true })
        .waitFor({ timeout: 2000 })
        .then(
          () => true,
          () => false,
        );
    });

    await viewer.tab("Heat map");
    await viewer.drag(viewer.control("application", "Heat map"), [0.001, 0.21], [0.001, 0.49]);
    const cells = await viewer.place("from", "to");
    assert.deepEqual([cells.from, cells.to], ["0.2", "0.5"]);
  });

  journey(
    "an empty view shows its cause, and a fix to copy",
    { permissions: ["clipboard-read", "clipboard-write"] },
    async (viewer, scratch) => {
      const { message, fix } = scratch
        .view("hotspots", ["--tid", 1])
        .diagnostics.find(({ code }) => code === "filter-empty");
      await viewer.visit({ result: "r", tid: 1 });
      for (const tab of [
        "Summary",
        "Bottom-up",
        "Top-down",
        "Callers",
        "Flame graph",
        "Source",
        "Threads",
        "Heat map",
        "Modules",
        "Hotspots",
      ]) {
        await viewer.tab(tab);
        await viewer.page.locator(".diagnosis:visible", { hasText: "filter-empty" }).first().waitFor();
      }
      await viewer.page.locator(".diagnosis", { hasText: message }).getByRole("button").click();
      await waitFor(
        "the fix on the clipboard",
        async () => (await viewer.page.evaluate(() => navigator.clipboard.readText())) === fix,
      );
      await viewer.page.keyboard.press("Escape");
      await viewer.begins("Hotspots", HOTTEST);
    },
  );

  journey("two results are compared in a table and in a flame graph", async (viewer) => {
    await viewer.visit({ result: "r" });
    await viewer.control("link", "Compare").click();
    await viewer.control("combobox", "Before").selectOption("half");
    await viewer.begins("Differences", ["parse"]);
    await viewer.row("Differences", "parse").getByText("slower").waitFor();
    await viewer.assertAccessible();
    await viewer.control("button", "Swap before and after").click();
    await viewer.row("Differences", "parse").getByText("faster").waitFor();
    await viewer.tab("Flame graph");
    await viewer.control("application", "Flame graph").press("ArrowDown");
    await viewer.sees(/→ .*: faster/);
  });

  journey("two ranges of one result are compared", async (viewer, scratch) => {
    const middle = (scratch.view("summary").elapsed_s / 3).toFixed(3);
    await viewer.visit({ result: "r", from: middle });
    await viewer.control("link", "Compare").click();
    await viewer.control("combobox", "Before").selectOption("r");
    await viewer.control("textbox", "Before, to").fill(middle);
    await viewer.page.keyboard.press("Enter");
    await viewer.settled();
    const figures = await viewer.page.locator(".figures dd").allTextContents();
    for (const [side, option] of ["--to", "--from"].entries())
      assertNear(option, parseFloat(figures[side]), scratch.view("summary", [option, middle]).cpu_s, 0.001);
  });

  journey("an exported page works with no agent", async (viewer, scratch) => {
    const { page } = viewer;
    await viewer.visit({ result: "r" });
    await page.getByText("Download").click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Page to send").click()]);
    fs.copyFileSync(await download.path(), scratch.path("mail.html"));
    await page.context().setOffline(true);
    await page.goto(pathToFileURL(scratch.path("mail.html")).href);
    await viewer.begins("Top hotspots", HOTTEST);
    for (const tab of await viewer.control("navigation", "Views").getByRole("link").allTextContents()) {
      await viewer.tab(tab);
      assert.equal(await page.getByText("could not be loaded").count(), 0, tab);
    }
    await viewer.tab("Flame graph");
    await viewer.control("searchbox", "Search functions").fill("store");
    assertNear("the matched share", await percentIn(page.getByText("matched")), 40, 8);
    await viewer.tab("Hotspots");
    await viewer.control("searchbox", "Search functions").fill("parse");
    await viewer.begins("Hotspots", ["parse"]);
    await viewer
      .rows("Hotspots")
      .first()
      .dblclick({ position: { x: 20, y: 10 } });
    assert.match(await viewer.selected("Source").innerText(), /the hottest line/);
  });
});
