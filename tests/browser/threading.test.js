// What the threading analysis, call counts and a program's own tasks add to the viewer.
import assert from "node:assert/strict";

import { NEEDS_ROOT } from "../support/hotline.js";
import { buildAnnotated } from "../support/itt.js";
import { startBlocked } from "../support/waits.js";
import { journeys } from "./viewer.js";

journeys("threads, calls and tasks", {}, (journey) => {
  journey("a deadlock shows each thread's stack, which leads to the waiting line", NEEDS_ROOT, async (viewer, scratch) => {
    const { pid } = await startBlocked(scratch, "deadlock");
    scratch.record(["--analysis", "threading", "--pid", pid, "--duration", 0.5], { output: "stuck.hotline" });
    await viewer.visit({ result: "stuck" });
    const card = viewer.control("region", "Deadlock");
    for (const lock of ["price_lock", "stock_lock"]) await card.getByText(`waits for ${lock}`).waitFor();
    await card.getByRole("link", { name: "cross_locks" }).first().click();
    assert.match(await viewer.selected("Source").innerText(), /\d s[^]*pthread_mutex_lock/);
  });

  journey("counted calls have a column, below a note of what counting cost", NEEDS_ROOT, async (viewer, scratch) => {
    scratch.record(["--count-calls", "decode_body", "--", scratch.build("called"), "plain"], { output: "calls.hotline" });
    await viewer.visit({ result: "calls", view: "hotspots", search: "decode_body" });
    await viewer.row("Hotspots", "decode_body").getByText("3,000", { exact: true }).waitFor();
    await viewer.sees("Counting 3000 calls");
  });

  journey("a task is named on its thread's lane, and filters the views", async (viewer, scratch, t) => {
    const { program, why } = buildAnnotated(scratch);
    if (why) return t.skip(why);
    scratch.record(["--", program], { output: "tasks.hotline" });
    const { start_s, end_s } = scratch.view("timeline", [], "tasks.hotline").lanes[0].tasks.find(({ name }) => name === "sort");
    await viewer.visit({ result: "tasks", view: "hotspots", zoom: `${start_s},${end_s}` });
    await viewer.control("application", "Time range").hover({ position: { x: 500, y: 72 } });
    await viewer.page.getByRole("tooltip").getByText("Task: sort").waitFor();
    await viewer.control("combobox", "Task").selectOption("sort");
    await viewer.begins("Hotspots", ["sort_rows"]);
    await viewer.row("Hotspots", "load_rows").waitFor({ state: "detached" });
  });
});
