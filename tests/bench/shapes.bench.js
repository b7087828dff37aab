// Targets of hard shapes: what each costs the profiler, and whether the result is still right.
import fs from "node:fs";
import os from "node:os";
import { HOTLINE } from "../support/hotline.js";
import { compilerJob, hotline, measure, perf, recordJob } from "./peers.js";

function shapes(scratch) {
  const cpus = os.cpus().length;
  fs.writeFileSync(scratch.path("small.c"), "int twice(int x) { return 2 * x; }\n");
  fs.writeFileSync(scratch.path("tower.c"), `__attribute__((noipa)) long climb(long n) { volatile long x = 0;
    if (n) return climb(n - 1) + x; while (x < 3000000000) x++; return x; } int main(void) { return !climb(10000); }`);
  scratch.run(["gcc", "-O2", "tower.c", "-o", "tower"]);
  return [
    ["5,000 threads", 1000, `${scratch.build("many_threads")} 5000 6`],
    ["A parallel build of 3,000 short processes", 1000, `seq 1000 | xargs -P ${cpus} -I N gcc -O2 -c small.c -o N.o`],
    ["Stacks 10,000 frames deep", 1000, "./tower"],
    ["Pipe ping-pong on one CPU", 1000, "taskset -c 0 perf bench sched pipe -l 1000000"],
    ["10 kHz on every core", 10000, `for cpu in $(seq ${cpus}); do (${compilerJob(scratch, 1)}) & done; wait`],
  ];
}

async function measureShape(scratch, [name, rate, job]) {
  const plain = measure(scratch, ["sh", "-c", job]).wall;
  const figures = [];
  for (const profiler of [hotline, perf]) {
    const recording = await recordJob(scratch, profiler, profiler.record(rate), job);
    figures.push({ ...recording, cpu: recording.cpu + measure(scratch, profiler.report).cpu });
  }
  const [ours, theirs] = figures;
  const { samples, lost } = hotline.counts(scratch);
  const quality = `${(100 * hotline.wholeShare(scratch)).toFixed(2)}% whole, ${lost} of ${samples + lost} lost`;
  return [
    { measure: `${name}: profiler CPU to a table (${quality})`, hotline: ours.cpu, peer: theirs.cpu, unit: "s", goal: "2x" },
    { measure: `${name}: the job's time, ${plain.toFixed(2)} s alone`, hotline: ours.value, peer: theirs.value, unit: "s" },
  ];
}

// An uncompressed perf.data is the rings' own bytes, and importing it runs the live pipeline.
async function replay(scratch) {
  const uncompressed = perf.record(10000, 16384).filter((word) => word !== "-z");
  await recordJob(scratch, perf, [...uncompressed, "-m", "64M"], compilerJob(scratch, 4));
  fs.rmSync(scratch.path("r.hotline"));
  const { wall } = measure(scratch, [HOTLINE, "import", "perf.data", "-o", "r.hotline"]);
  const perSecond = hotline.counts(scratch).samples / wall / 1000;
  return { measure: "Replay of gcc's recorded rings through the pipeline", hotline: perSecond, unit: "k samples/s", goal: "128 k" };
}

export default async function (scratch) {
  const rows = [];
  for (const shape of shapes(scratch)) rows.push(...(await measureShape(scratch, shape)));
  return [...rows, await replay(scratch)];
}
