// What a user waits for in Chromium, on a small result and on a very large one.
import path from "node:path";
import { launchChromium, Viewer } from "../browser/viewer.js";
import { Agent } from "../support/agent.js";
import { HOTLINE } from "../support/hotline.js";
import { measure, median } from "./peers.js";

const MAKE_RESULT = path.join(path.dirname(HOTLINE), "tests/bench/make_result");
const RESULTS = { small: [10_000, 2000, 8], large: [10_000_000, 50_000, 1000] };
const TURNS = 3;
const [TABLE, VIEW] = [".grid", "main > .fill"];

/** In the page: notes the user's last input, and the last change to each part that is waited for. */
function keepTime(parts) {
  const clock = (window.clock = { input: 0, changes: {} });
  for (const type of ["pointerup", "keydown"]) addEventListener(type, () => (clock.input = performance.now()), true);
  const isIn = (part, { target }) => (target.closest ? target : target.parentElement)?.closest(part);
  const note = (changes) => {
    for (const part of parts) if (changes.some((change) => isIn(part, change))) clock.changes[part] = performance.now();
  };
  new MutationObserver(note).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributes: true,
  });
}

/** Milliseconds from the action's input, or from the page's start, until `part` has stopped changing. */
async function timed(viewer, part, action) {
  await action();
  do await viewer.settled();
  while (
    await viewer.page.evaluate(
      () => performance.now() - Math.max(window.clock.input, ...Object.values(window.clock.changes)) < 250,
    )
  );
  return viewer.page.evaluate((name) => window.clock.changes[name] - window.clock.input, part);
}

/** Each turn has a fresh browser cache, and asks for ranges and frames that no other has. */
async function oneTurn(browser, agent, result, turn) {
  const viewer = await Viewer.open(browser, agent);
  const { page } = viewer;
  const shift = turn / 20;
  await page.addInitScript(keepTime, [TABLE, VIEW]);
  const times = {};
  times["First table"] = await timed(viewer, TABLE, () => page.goto(agent.viewer({ result, view: "hotspots" })));
  times["Scrolling to the last function"] = await timed(viewer, TABLE, () => viewer.table("Hotspots").press("End"));
  await timed(viewer, TABLE, () => page.keyboard.press("Home"));
  const surface = viewer.control("application", "Time range");
  times["Range selection"] = await timed(viewer, TABLE, () => viewer.drag(surface, [0.1 + shift, 0.2], [0.8, 0.2]));
  await viewer.visit({ result, view: "flame" });
  const graph = viewer.control("application", "Flame graph");
  for (let level = 0; level < 2 + turn; level++) await graph.press("ArrowDown");
  times["Flame zoom"] = await timed(viewer, VIEW, () => graph.press("Enter"));
  await page.close();
  return times;
}

async function coldOpening(browser, agent) {
  const viewer = await Viewer.open(browser, agent);
  await viewer.page.addInitScript(keepTime, [TABLE, VIEW]);
  await viewer.visit();
  const bytes = await viewer.page.evaluate(() =>
    performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
  );
  const milliseconds = await timed(viewer, VIEW, () => viewer.control("link", "large").click());
  await viewer.page.close();
  return { bytes, milliseconds };
}

export default async function (scratch) {
  for (const [name, sizes] of Object.entries(RESULTS)) scratch.run([MAKE_RESULT, `${name}.hotline`, ...sizes]);
  const report = measure(scratch, [HOTLINE, "report", "large.hotline"]);
  const agent = await Agent.start(scratch);
  const browser = await launchChromium(scratch);
  try {
    const cold = await coldOpening(browser, agent);
    const turns = { small: [], large: [] };
    for (let turn = 0; turn < TURNS; turn++) {
      for (const result of Object.keys(RESULTS)) turns[result].push(await oneTurn(browser, agent, result, turn));
    }
    const rows = Object.keys(turns.small[0]).flatMap((name) => {
      const [small, large] = Object.values(turns).map((times) => median(times.map((each) => each[name])));
      return [
        { measure: `${name}, 10 thousand samples`, hotline: small, unit: "ms" },
        { measure: `${name}, 10 million samples, 50,000 functions, 1,000 threads`, hotline: large, unit: "ms" },
        { measure: `${name}, large against small`, hotline: large / small, unit: "times", goal: "at most 3" },
      ];
    });
    return [
      ...rows,
      {
        measure: "Opening the large result cold (peer: hotline report)",
        hotline: cold.milliseconds,
        peer: report.wall * 1000,
        unit: "ms",
        goal: "no longer",
      },
      {
        measure: "The first page with its data, compressed",
        hotline: cold.bytes / 1000,
        unit: "kB",
        goal: "under 200",
      },
    ];
  } finally {
    await browser.close();
  }
}
