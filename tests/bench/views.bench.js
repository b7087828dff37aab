// Every view through the command line and a running agent, as the number of samples grows.
import path from "node:path";
import { Agent } from "../support/agent.js";
import { HOTLINE } from "../support/hotline.js";
import { measure, median } from "./peers.js";

const MAKE_RESULT = path.join(path.dirname(HOTLINE), "tests/bench/make_result");
const SIZES = [["10 thousand", 1e4], ["1 million", 1e6], ["10 million", 1e7]];
const SECONDS_PER_SAMPLE = 1e-4;
const VIEWS = ["summary", "hotspots", "bottom-up", "top-down", "callers", "flame", "stacks", "threads", "timeline", "modules"];

// Each turn asks for something new, if only `since` a moment in 1970, so that no reply can be reused.
const FILTERS = {
  "a range of time": (turn, span) => `from=${(span * (0.1 + turn / 50)).toFixed(4)}&to=${(span * 0.9).toFixed(4)}`,
  "a thread": (turn) => `tid=${100 + turn}`,
  "a function": (turn) => `function=f${1 + turn}`,
};

async function milliseconds(agent, target) {
  const times = [];
  for (let turn = 0; turn < 6; turn++) {
    const start = performance.now();
    await agent.api("GET", target(turn));
    times.push(performance.now() - start);
  }
  return median(times.slice(1));
}

export default async function (scratch) {
  for (const [, samples] of SIZES) scratch.run([MAKE_RESULT, `${samples}.hotline`, samples, 50_000, 1000]);
  const agent = await Agent.start(scratch);
  const cases = [
    ...VIEWS.map((view) => [view, (samples) => (turn) => `/results/${samples}/${view}?since=${1 + turn}`]),
    ...Object.entries(FILTERS).map(([name, filter]) => [
      `hotspots of ${name}`,
      (samples) => (turn) => `/results/${samples}/hotspots?${filter(turn, samples * SECONDS_PER_SAMPLE)}`,
    ]),
  ];
  const rows = [];
  for (const [name, target] of cases) {
    const times = [];
    for (const [size, samples] of SIZES) {
      times.push(await milliseconds(agent, target(samples)));
      rows.push({ measure: `${name} over HTTP, ${size} samples`, hotline: times.at(-1), unit: "ms" });
    }
    rows.push({ measure: `${name} over HTTP, 10 million against 1 million`, hotline: times[2] / times[1], unit: "times", goal: "at most 3" });
  }
  for (const view of VIEWS) {
    for (const [size, samples] of SIZES) {
      const { wall } = measure(scratch, [HOTLINE, "report", `${samples}.hotline`, "--view", view]);
      rows.push({ measure: `${view} from a shell, ${size} samples`, hotline: wall * 1000, unit: "ms" });
    }
  }
  return rows;
}
