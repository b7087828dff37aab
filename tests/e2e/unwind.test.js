// Whole stacks through frames that are hard to unwind, on programs as they ship.
import assert from "node:assert/strict";

import { diagnosis, HOTLINE, NEEDS_ROOT, PROGRAMS, share, test, through, waitFor } from "../support/hotline.js";

const IS_X86 = process.arch === "x64";
const X86_ONLY = { skip: !IS_X86 && "the program's assembly is for x86-64" };
const isWhole = (frames) => frames[0] !== "[truncated]";

// The callers that each kind of tests/programs/awkward.c must have.
const CALLERS = {
  in_signal: ["main", "in_signal", "handler", "work"],
  in_vdso: ["main", "in_vdso"],
  realigned: ["main", "realigned", "work"],
  in_thread: ["thread_main", "work"],
  ...(IS_X86 && {
    no_rules: ["main", "no_rules", "without_rules", "work"],
    wrong_rules: ["main", "wrong_rules", "with_wrong_rules", "work"],
    odd_register: ["main", "odd_register", "framed_by_rbx", "work"],
  }),
};

function recordKinds(scratch, program, kinds, options = [], seconds = 0.04) {
  scratch.record(["-F", 3000, ...options, "--", program, seconds, ...kinds]);
  return scratch.stacks().filter(({ frames }) => frames[0] !== "[no user stack]");
}

function assertCallers(stacks, callers) {
  for (const [kind, names] of Object.entries(callers)) {
    const found = share(stacks, (frames) => isWhole(frames) && through(...names)(frames));
    assert.ok(found > 0.5 / Object.keys(callers).length, `${kind} has ${found} of the samples`);
  }
  assert.ok(share(stacks, isWhole) > 0.99, JSON.stringify(stacks.filter(({ frames }) => !isWhole(frames))));
}

const BUILDS = {
  "a usual program": [],
  "a static program": ["-static"],
  "a program laid out by lld": ["-fuse-ld=lld"],
  "a program with only a compressed .debug_frame": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz"],
};

for (const [name, flags] of Object.entries(BUILDS)) {
  test(`stacks are whole in ${name}`, (scratch) => {
    assertCallers(recordKinds(scratch, scratch.build("awkward", flags), Object.keys(CALLERS)), CALLERS);
  });
}

test("an unwind table that asks for gigabytes is not used", (scratch) => {
  const script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
  const { stdout } = scratch.run(["/usr/bin/python3", "-c", script, HOTLINE, "record", "-o", "r.hotline", "--", scratch.build("greedy_rules")]);
  assert.ok(Number(stdout) < 1_000_000, `the recorder took ${stdout} KB`);
  assert.ok(share(scratch.stacks(), through("_start", "main")) > 0.5);
});

test("stacks are whole through musl, which has no unwind tables", (scratch) => {
  scratch.run(["musl-gcc", "-D_GNU_SOURCE", "-O2", `${PROGRAMS}/awkward.c`, "-o", "awkward"]);
  assertCallers(recordKinds(scratch, "./awkward", Object.keys(CALLERS)), CALLERS);
});

test("the bpf source follows an alternate signal stack", NEEDS_ROOT, (scratch) => {
  const callers = { on_alternate_stack: ["main", "on_alternate_stack", "handler", "work"] };
  assertCallers(recordKinds(scratch, scratch.build("awkward"), Object.keys(callers), ["--capture", "bpf"], 0.1), callers);
});

test("the bpf source learns where a deep fiber's stack ends", NEEDS_ROOT, (scratch) => {
  const stacks = recordKinds(scratch, scratch.build("awkward"), ["in_fiber"], ["--capture", "bpf"], 1);
  assert.ok(share(stacks, (frames) => isWhole(frames) && frames.includes("deep")) > 0.5);
  assert.equal(share(stacks, (frames) => isWhole(frames) && frames.includes("descend") && !frames.includes("deep")), 0);
});

test("the perf source goes on by frame pointers past its copy", (scratch) => {
  const program = scratch.build("awkward", ["-fno-omit-frame-pointer"]);
  const stacks = recordKinds(scratch, program, ["deep"], ["--capture", "perf"], 0.2);
  const depth = (frames) => frames.filter((frame) => frame === "descend").length;
  assert.ok(share(stacks, (frames) => isWhole(frames) && frames.includes("main") && depth(frames) === 101) > 0.8);
});

test("a stack that cannot be followed is labelled", X86_ONLY, (scratch) => {
  const stacks = recordKinds(scratch, scratch.build("awkward"), ["hidden"], [], 0.2);
  assert.ok(share(stacks, through("[truncated]", "hiding_its_caller", "work")) > 0.9);
  diagnosis(scratch.view("summary"), "stacks-truncated");
});

test("a blocked thread is unwound although its frame pointer is unknown", { ...X86_ONLY, ...NEEDS_ROOT }, async (scratch) => {
  const target = scratch.start([scratch.build("awkward", ["-O0", "-fno-omit-frame-pointer"]), 0, "asleep"]);
  await waitFor("sleep", () => scratch.run(["cat", `/proc/${target.pid}/stat`]).stdout.includes("(awkward) S"));
  scratch.record(["-a", "threading", "--pid", target.pid, "-d", 0.3]);
  assert.equal(share(scratch.stacks(["--metric", "wait"]), through("_start", "main", "asleep")), 1);
});

test("a stripped Go program has whole stacks, also from its system stack", NEEDS_ROOT, (scratch) => {
  const env = { ...process.env, GOCACHE: scratch.path("cache"), CGO_ENABLED: "0" };
  scratch.run(["go", "build", "-ldflags=-s -w", "-o", "payroll", `${PROGRAMS}/managed/payroll.go`], { env });
  scratch.record(["-F", 3000, "--", "./payroll", 0.7]);
  const stacks = scratch.stacks();
  assert.ok(scratch.view("summary").complete_stacks > 0.97);
  assert.ok(share(stacks, through("runtime.goexit", "main.settle", "main.gross")) > 0.1);
  assert.ok(share(stacks, (frames) => through("main.settle", "time.now")(frames) && frames.at(-1) !== "time.now") > 0);
});
