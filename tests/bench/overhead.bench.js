// What being profiled costs the target, and how quickly a recording starts and ends.
import fs from "node:fs";
import { PERF_RECORD, attached, hotline, measure, median, perf, startRedis } from "./peers.js";

const TURNS = 9;

async function serverThroughput(scratch) {
  const redis = await startRedis(scratch);
  const losses = new Map([[hotline, []], [perf, []]]);
  const load = () => redis.throughput(100000);
  for (let turn = 0; turn < TURNS; turn++) {
    const plain = load();
    for (const [profiler, loss] of losses) {
      loss.push(100 * (1 - (await attached(scratch, profiler, profiler.record(1000), redis.pid, load)).value / plain));
    }
  }
  const [ours, theirs] = [...losses.values()].map(median);
  return { measure: "Throughput that Redis loses, one client, 1 kHz", hotline: ours, peer: theirs, unit: "%", goal: "10x" };
}

// The target has CPU 0 to itself, so its slowdown is only what happens in its own interrupts.
function sampleCost(scratch, kilobytes) {
  const rate = 10000;
  const target = ["taskset", "-c", 0, "./fixed_work", kilobytes * 2, 400];
  const seconds = (record) => {
    fs.rmSync(scratch.path("r.hotline"), { force: true });
    return Number(scratch.run(["taskset", "-c", 1, ...record, ...target]).stdout);
  };
  const records = [[], [...PERF_RECORD, "-F", rate, "-o", "perf.data"], hotline.record(rate), perf.record(rate, (kilobytes + 2) * 1024)];
  const runs = Array.from({ length: TURNS }, () => records.map(seconds));
  const [plain, ...profiled] = records.map((_, column) => median(runs.map((run) => run[column])));
  const [bare, ours, theirs] = profiled.map((took) => ((took - plain) / (took * rate)) * 1e6);
  return {
    measure: `Cost of a sample with a ${kilobytes} KB stack, above the bare timer's ${bare.toFixed(1)} µs`,
    hotline: ours - bare, peer: theirs - bare, unit: "µs", goal: "3x",
  };
}

function shortRun(scratch) {
  const [ours, theirs] = [hotline, perf].map((profiler) => 1000 * median(Array.from({ length: TURNS }, () => {
    fs.rmSync(scratch.path(profiler.file), { force: true });
    return measure(scratch, [...profiler.record(1000), "true"]).wall;
  })));
  return { measure: "`record -- true`, the whole run", hotline: ours, peer: theirs, unit: "ms", goal: "3x" };
}

export default async function (scratch) {
  scratch.build("fixed_work");
  return [await serverThroughput(scratch), sampleCost(scratch, 4), sampleCost(scratch, 32), shortRun(scratch)];
}
