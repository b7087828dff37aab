// From the end of a recording to the hot source line, on a small program and on large ones.
import assert from "node:assert/strict";
import fs from "node:fs";
import { HOTLINE } from "../support/hotline.js";
import { PERF_RECORD, measure, median } from "./peers.js";

const PYTHON_WORK = "import json\nfor _ in range(12): sorted(json.loads(json.dumps([{'n': str(i * 7919 % 10007)} for i in range(20000)])), key=str)";
// perf's report by source line can take minutes on a large binary.
const PERF_LIMIT_S = 20;
const HUGE_UNITS = 250;

function compare(scratch, title, command) {
  for (const file of ["r.hotline", "perf.data"]) fs.rmSync(scratch.path(file), { force: true });
  scratch.run([...PERF_RECORD, "-F", 1000, "-o", "perf.data", "--", ...command]);
  scratch.record(["-q", "--runtime", "native", "-e", "cpu-clock", "-F", 1000, "--", ...command]);
  const wall = (words, runs) => 1000 * median(Array.from({ length: runs }, () => measure(scratch, words).wall));
  const name = scratch.view("hotspots").rows[0].function;
  const view = (kind) => wall([HOTLINE, "report", "r.hotline", "--view", kind, "--function", name], 5);
  const byLine = ["sh", "-c", `timeout ${PERF_LIMIT_S} perf report -i perf.data --stdio --no-inline -s srcline; true`];
  const annotate = wall(["perf", "annotate", "-i", "perf.data", "--stdio", "-l", name], 1);
  return [
    { measure: `Source view, ${title} (perf annotate -l)`, hotline: view("source"), peer: annotate, unit: "ms", goal: "10x" },
    { measure: `Assembly view, ${title} (perf annotate)`, hotline: view("asm"), peer: wall(["perf", "annotate", "-i", "perf.data", "--stdio", name], 3), unit: "ms" },
    {
      measure: `Hotspots by line, ${title} (perf report -s srcline, stopped after ${PERF_LIMIT_S} s)`,
      hotline: wall([HOTLINE, "report", "r.hotline", "--view", "hotspots", "--group-by", "line"], 5),
      peer: wall(byLine, 1),
      unit: "ms",
      goal: "10x",
    },
  ];
}

function resolveStripped(scratch) {
  fs.mkdirSync(scratch.path("debug"));
  fs.copyFileSync("/usr/bin/python3-dbg", scratch.path("debug/python"));
  scratch.run(["strip", "debug/python", "-o", "python"]);
  scratch.record(["-q", "--runtime", "native", "--", "./python", "-c", PYTHON_WORK], { output: "stripped.hotline" });
  const { wall } = measure(scratch, [HOTLINE, "resolve", "stripped.hotline", "--symbols", "debug"]);
  return { measure: "Resolve a stripped python3-dbg from its debug info", hotline: 1000 * wall, unit: "ms" };
}

// One unit of many types and functions, linked in over and over. Each copy runs before main().
function buildHuge(scratch) {
  const each = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join("\n");
  fs.writeFileSync(scratch.path("unit.c"), `
    ${each(4000, (n) => `struct record${n} { ${each(20, (field) => `long field${field};`)} };`)}
    static volatile long state;
    static inline void stir(long n) { state = state * 31 + n; }
    ${each(100, (n) => `__attribute__((noinline)) static void step${n}(void) { for (int i = 0; i < 30000; i++) stir(i + ${n}); }`)}
    __attribute__((constructor)) static void run(void) { ${each(100, (n) => `step${n}();`)} }`);
  fs.writeFileSync(scratch.path("main.c"), "int main(void) { return 0; }\n");
  scratch.run(["gcc", "-O2", "-g", "-fno-eliminate-unused-debug-types", "-c", "unit.c"]);
  scratch.run(["gcc", "-fuse-ld=lld", "main.c", ...Array(HUGE_UNITS).fill("unit.o"), "-o", "huge"]);
  return "./huge";
}

function recordHuge(scratch) {
  const huge = buildHuge(scratch);
  const title = `${Math.round(fs.statSync(scratch.path(huge)).size / 1e6)} MB of DWARF in ${HUGE_UNITS} busy units`;
  const alone = measure(scratch, [huge]).wall;
  const recorded = measure(scratch, [HOTLINE, "record", "-q", "-o", "huge.hotline", "--", huge]).wall;
  assert.match(scratch.view("source", [], "huge.hotline").rows[0].text, /stir/);
  const view = measure(scratch, [HOTLINE, "report", "huge.hotline", "--view", "source"]).wall;
  return [
    { measure: `Time that recording adds to a run, ${title}`, hotline: 1000 * (recorded - alone), unit: "ms" },
    { measure: `Source view, ${title}`, hotline: 1000 * view, unit: "ms" },
  ];
}

export default async (scratch) => [
  ...compare(scratch, "small program", [scratch.build("shares"), 1]),
  ...compare(scratch, "python3-dbg", ["/usr/bin/python3-dbg", "-c", PYTHON_WORK]),
  resolveStripped(scratch),
  ...recordHuge(scratch),
];
