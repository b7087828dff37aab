import assert from "node:assert/strict";
import fs from "node:fs";
import zlib from "node:zlib";

import { foldedLines, importText, perfData, seeded } from "../support/formats.js";
import { assertNear, diagnosis, HOTLINE, NEEDS_ROOT, share, test, through } from "../support/hotline.js";

const CLEAN = ["main;operator new(unsigned long) 2", "main;parse 7", "main;parse;sys_read_[k] 3", "main;été 1"];
const [SOFTWARE, CPU_CLOCK, INSTRUCTIONS] = [1, 0, 1];
const PERF = ["perf", "record", "-q", "--no-bpf-event", "-N", "-F", 2000];

test("folded files as people save them give the clean file's result", (scratch) => {
  const text = CLEAN.join("\n") + "\n";
  const variants = {
    clean: text,
    crlf: text.replaceAll("\n", "\r\n"),
    cr: text.replaceAll("\n", "\r"),
    bom: `\ufeff${text}`,
    utf16: Buffer.from(`\ufeff${text}`, "utf16le"),
    loose: `# a comment\n\n${CLEAN.map((line) => `  ${line.replace(/ (\d+)$/, "\t$1.0 ").replace(";", " ; ")}`).join("\n\n")}`,
    repeated: text.replace("main;parse 7", "main;parse 3\nmain;unseen 0\nmain;parse 4"),
    gzip: zlib.gzipSync(text),
  };
  for (const [name, content] of Object.entries(variants)) {
    importText(scratch, name, content);
    assert.deepEqual(foldedLines(scratch, name), CLEAN, name);
  }
  const rows = scratch.hotspots([], "clean");
  assert.deepEqual([rows.parse.self, rows.parse.total, rows.sys_read.kind], [7, 10, "kernel"]);
  assert.equal(scratch.view("summary", [], "clean").samples, 13);
});

test("bad input is refused with its cause, and leaves no result", (scratch) => {
  const cases = [
    ["a;b 1\r\n\r\na;c\r\n", /line 3: it ends in 'a;c'/],
    ["a;b -4\n", /line 1: it ends in '-4'/],
    ["a;b 1\na;b 1.5\n", /line 2: it ends in '1.5'/],
    ["a;b 99999999999999999999999\n", /line 1: .*2\^53/],
    ["x".repeat(17 << 20), /line 1: it is longer than/],
    ["", /is empty/],
    ["\n\n", /holds no samples/],
    ["\x7fELF\x02\x01\x01\0\0\0", /no format that can be imported/],
    [zlib.gzipSync("a;b 1\n".repeat(999)).subarray(0, -12), /unexpected end/],
    ["PERFILE2h\0\0\0\0\0\0\0", /header .* cut short/],
    ["2ELIFREP\0\0\0\0\0\0\0h", /big-endian/],
  ];
  for (const [content, message] of cases) {
    const done = importText(scratch, "bad", content, { ok: false });
    assert.equal(done.status, 1, String(message));
    assert.match(done.stderr, message);
    assert.ok(!fs.existsSync(scratch.path("bad.hotline")));
  }
});

test("a recording's folded lines come back the same from an import", (scratch) => {
  const lines = ["app;[no user stack];schedule_[k] 2", "app;[truncated];parse 1", "app;main;parse 7", "other app;main 3"];
  importText(scratch, "r", lines.join("\n"));
  assert.deepEqual(foldedLines(scratch, "r"), lines);
  const summary = scratch.view("summary");
  assertNear("complete stacks", summary.complete_stacks, 10 / 11, 0.001);
  assert.match(diagnosis(summary, "stacks-truncated").message, /^1 of 11 stacks/);
});

test("what a format lacks is diagnosed where it is needed", (scratch) => {
  importText(scratch, "r", CLEAN.join("\n"));
  diagnosis(scratch.view("timeline"), "not-recorded");
  assert.match(diagnosis(scratch.view("asm"), "not-recorded").message, /folded stacks hold no code/);
  assert.deepEqual(scratch.view("hotspots").diagnostics, []);
  assert.match(scratch.hotline(["export", "r", "--format", "perf-script"], { ok: false }).stderr, /not-recorded/);
});

test("random stacks survive a trip through folded and pprof", (scratch) => {
  for (const seed of [1, 2, 3]) {
    const random = seeded(seed);
    const counts = new Map();
    const name = () => ["f", "ns::g<int, 2>", "with space ", "λ"][Math.floor(random() * 4)] + Math.floor(random() * 5);
    const lines = Array.from({ length: 2000 }, () => {
      const stack = (random() < 0.1 ? "[truncated];" : "") + Array.from({ length: 1 + random() ** 4 * 200 }, name).join(";");
      const count = 1 + Math.floor(random() ** 8 * 1e9);
      counts.set(stack, (counts.get(stack) ?? 0) + count);
      return `${stack} ${count}`;
    });
    const wanted = [...counts].map(([stack, count]) => `${stack} ${count}`).sort();
    importText(scratch, `folded${seed}`, lines.join("\n"));
    assert.deepEqual(foldedLines(scratch, `folded${seed}`).sort(), wanted);
    importText(scratch, `pprof${seed}`, scratch.hotline(["export", `folded${seed}`, "-f", "pprof"], { encoding: "buffer" }).stdout);
    assert.deepEqual(foldedLines(scratch, `pprof${seed}`).map((line) => line.replace("[imported];", "")).sort(), wanted);
  }
});

test("a profile from Go's own runtime has each type of value as an event", (scratch) => {
  fs.writeFileSync(
    scratch.path("main.go"),
    `package main
import ("os"; "runtime"; "runtime/pprof")
var kept [][]byte
//go:noinline
func hoard() []byte { return make([]byte, 1<<16) }
func main() {
  runtime.MemProfileRate = 1
  for i := 0; i < 50; i++ { kept = append(kept, hoard()) }
  runtime.GC()
  pprof.Lookup("heap").WriteTo(os.Stdout, 0)
}`,
  );
  importText(scratch, "r", scratch.run(["go", "run", "main.go"], { encoding: "buffer" }).stdout);
  assert.equal(scratch.view("hotspots").event, "inuse_space");
  const row = scratch.hotspots()["main.hoard"];
  assert.deepEqual([row.self, row.events.alloc_objects], [50 << 16, 50]);
  assert.match(row.file, /main\.go$/);
});

test("records of another architecture are put in time order, and losses are counted", (scratch) => {
  const { start, name, map, sample, lost, round } = perfData;
  const records = [
    ...start("aarch64"),
    sample(2e9, 7, [0x10010, 0x10800]),
    sample(4e9, 7, [0x10010, 0x10800]),
    round(),
    name(1e9, 7, "worker"),
    map(1e9, 7, 0x10000, "/no/such/first.so"),
    map(3e9, 7, 0x10000, "/no/such/second.so"),
    lost(5),
    round(),
    sample(5e9, 7, [0x10010]),
  ];
  importText(scratch, "r", Buffer.concat(records));
  const summary = scratch.view("summary");
  assert.deepEqual([summary.samples, summary.lost_samples, summary.elapsed_s, summary.event], [3, 5, 3, "cycles"]);
  const modules = scratch.view("hotspots", ["--group-by", "module"]).rows.filter((row) => row.self);
  assert.deepEqual(modules.map((row) => [row.module, row.self]), [["second.so", 2000], ["first.so", 1000]]);
  assert.equal(scratch.stacks()[0].process, "worker");

  importText(scratch, "cut", Buffer.concat(records).subarray(0, -5));
  assert.equal(scratch.view("summary", [], "cut").samples, 2);
  diagnosis(scratch.view("summary", [], "cut"), "result-damaged");
});

test("a timer's samples of idle CPUs are not taken for work", (scratch) => {
  const { start, sample } = perfData;
  const samples = Array.from({ length: 400 }, (_, index) => sample(1e9 + 1000 * index, index % 4 ? 0 : 7, [0x10010]));
  importText(scratch, "r", Buffer.concat([...start("x86_64", SOFTWARE, CPU_CLOCK), ...samples]));
  const summary = scratch.view("summary");
  assert.equal(summary.samples, 400);
  assert.match(diagnosis(summary, "target-idle").message, /pid 0/);
});

test("an event without samples is named as such", (scratch) => {
  const { start, secondEvent, sample } = perfData;
  importText(scratch, "r", Buffer.concat([...start("x86_64"), secondEvent(INSTRUCTIONS), sample(1e9, 7, [0x10010]), sample(2e9, 7, [0x10010])]));
  assert.match(diagnosis(scratch.view("counters"), "event-silent").message, /lists instructions, but has no samples/);
});

function assertShares(scratch, result) {
  const stacks = scratch.stacks([], result);
  assertNear("parse", share(stacks, through("main", "load", "parse")), 0.6, 0.12);
  assertNear("compress", share(stacks, through("main", "store", "compress")), 0.3, 0.12);
}

test("perf's compressed DWARF recording imports with whole stacks and perf's own count", NEEDS_ROOT, (scratch) => {
  scratch.run([...PERF, "-e", "cpu-clock", "--call-graph", "dwarf", "-z", "-o", "p.data", scratch.build("shares"), 0.5]);
  scratch.hotline(["import", "p.data", "-o", "r.hotline"]);
  assertShares(scratch, "r");
  const counted = scratch.run(["perf", "script", "-i", "p.data", "-F", "tid", "-G"]).stdout.trim().split("\n").length;
  const summary = scratch.view("summary");
  assert.equal(summary.samples, counted);
  assertNear("cpu_s", summary.cpu_s, counted / 2000, 0.001);
  assert.match(scratch.view("source", ["--function", "parse"]).rows.find((row) => row.self > 0.1).text, /hottest line/);

  scratch.run(["sh", "-c", 'gzip -1 <p.data | "$0" import /dev/stdin -o piped.hotline', HOTLINE]);
  assert.deepEqual(foldedLines(scratch, "piped"), foldedLines(scratch, "r"));
});

test("perf's pipe form imports from standard input, with several events", NEEDS_ROOT, (scratch) => {
  const program = scratch.build("shares", ["-fno-omit-frame-pointer"]);
  const perf = [...PERF, "-e", "cpu-clock,page-faults/period=1/", "-g", "-o", "-", program, 0.5].join(" ");
  scratch.run(["sh", "-c", `${perf} | "$0" import - -o r.hotline`, HOTLINE]);
  assertShares(scratch, "r");
  assert.ok(scratch.view("hotspots", ["--event", "page-faults"]).total >= 10);
});

test("a group that its leader samples gives every member's counts", NEEDS_ROOT, (scratch) => {
  scratch.run([...PERF, "-e", "{cpu-clock,task-clock}:S", "-o", "p.data", scratch.build("shares"), 0.25]);
  scratch.hotline(["import", "p.data", "-o", "r.hotline"]);
  assertNear("parse's share", scratch.hotspots(["--event", "task-clock"]).parse.self_share, 0.6, 0.15);
  assert.match(diagnosis(scratch.view("summary"), "stacks-truncated").fix, /--call-graph/);
});

test("a binary that was rebuilt since the recording lends it no names", NEEDS_ROOT, (scratch) => {
  scratch.run([...PERF, "-e", "cpu-clock", "-o", "p.data", scratch.build("shares"), 0.25]);
  scratch.build("shares", ["-Dparse=impostor"]);
  scratch.hotline(["import", "p.data", "-o", "r.hotline"]);
  assert.match(scratch.view("hotspots").rows[0].function, /^\[shares\]/);
});

test("under sudo, a new import or export belongs to the user who typed the command", NEEDS_ROOT, (scratch) => {
  const env = { ...process.env, SUDO_UID: "1234", SUDO_GID: "1234" };
  importText(scratch, "r", "main 1\n", { env });
  for (const output of ["new.folded", "r.in"]) scratch.hotline(["export", "r", "-o", output], { env });
  assert.deepEqual(["r.hotline", "new.folded", "r.in"].map((name) => fs.statSync(scratch.path(name)).uid), [1234, 1234, 0]);
});
