// Names for compiled and interpreted code, from real runtimes and from a JIT compiler in miniature.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { AS_NOBODY, assertNear, diagnosis, HOTLINE, NEEDS_ROOT, PROGRAMS, share, test, through, waitFor } from "../support/hotline.js";

const MANAGED = `${PROGRAMS}/managed`;
const codes = (scratch) => scratch.view("summary").diagnostics.map(({ code }) => code);
const shareOf = (scratch, ...names) => share(scratch.stacks(), through(...names));
const IN_CONTAINER = ["unshare", "--pid", "--fork", "--mount", "--mount-proc", "sh", "-c"];
// The script runs with a /tmp of its own, and the program as descriptor 3.
const contained = (script) => [...IN_CONTAINER, `exec 3<jitter; mount -t tmpfs none /tmp; cp /dev/fd/3 /tmp/jitter; ${script}`];

function assertDrafts(scratch) {
  assertNear("the first draft's share", shareOf(scratch, "first_draft"), 1 / 3, 0.07);
  assertNear("the second draft's share", shareOf(scratch, "second_draft"), 2 / 3, 0.07);
  assert.ok(shareOf(scratch, "main", "run_compiled", "first_draft") > 0.1);
}

test("a jitdump names each sample by the code of its moment", (scratch) => {
  scratch.record(["--", scratch.build("jitter"), "dump", 0.2]);
  assertDrafts(scratch);
});

test("a perf map is found in a container, and followed as code is replaced", NEEDS_ROOT, (scratch) => {
  scratch.build("jitter");
  scratch.record(["--", ...contained("exec /tmp/jitter map 0.3")]);
  assertDrafts(scratch);
});

test("an imported recording is named by the map that its program left", (scratch) => {
  const record = ["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock", "-g", "-o", "perf.data"];
  const map = `/tmp/perf-${scratch.run([...record, scratch.build("jitter"), "map", 0.03]).stdout.trim()}.map`;
  scratch.hotline(["import", "perf.data", "-o", "r.hotline"]);
  fs.rmSync(map);
  assert.ok(shareOf(scratch, "second_draft") > 0.5);
});

test("code without a map is diagnosed, unless runtimes are off", (scratch) => {
  const command = ["--", scratch.build("jitter"), "unlisted", 0.05];
  scratch.record(command);
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").fix, /perf-PID\.map/);
  fs.rmSync(scratch.path("r.hotline"));
  scratch.record(["--runtime", "native", ...command]);
  assert.ok(!codes(scratch).includes("jit-unnamed"));
});

const PLANTED_MAP = "echo '1 7fffffffffffffff planted' >";
const TRAPS = {
  "a link to a file that only root may read": `${PLANTED_MAP} /tmp/secret; chmod 600 /tmp/secret; (sleep 0.1; touch /tmp/secret) &
    ${AS_NOBODY.join(" ")} ln -s secret /tmp/perf-1.map`,
  "another user's file": `${PLANTED_MAP} /tmp/perf-1.map; touch -d tomorrow /tmp/perf-1.map; chown 1 /tmp/perf-1.map`,
  "the file of an earlier process": `${PLANTED_MAP} /tmp/perf-1.map; touch -d yesterday /tmp/perf-1.map`,
  "a FIFO": "mkfifo -m 666 /tmp/perf-1.map",
};

for (const [name, script] of Object.entries(TRAPS)) {
  test(`a perf map is not taken from ${name}`, NEEDS_ROOT, (scratch) => {
    scratch.build("jitter");
    scratch.record(["--", ...contained(`${script}; exec ${AS_NOBODY.join(" ")} /tmp/jitter unlisted 0.1`)]);
    assert.equal(shareOf(scratch, "planted"), 0);
    diagnosis(scratch.view("summary"), "jit-unnamed");
  });
}

test("Node is launched with its perf map, and leaves no files", (scratch) => {
  scratch.record(["--", process.execPath, "--no-turbo-inlining", `${MANAGED}/payroll.js`, 0.6, "--log-level=1", "--perf-mode"]);
  assert.ok(shareOf(scratch, "settle", "gross") > 0.5);
  assert.ok(scratch.view("summary").complete_stacks > 0.97);
  assert.equal(scratch.hotspots().gross.file, `${MANAGED}/payroll.js`);
  assert.match(diagnosis(scratch.view("summary"), "runtime-adjusted").message, /--perf-basic-prof/);
  assert.deepEqual(fs.readdirSync(scratch.folder), ["r.hotline"]);
  assert.ok(!fs.existsSync(`/tmp/perf-${scratch.view("threads").rows[0].pid}.map`));
});

test("a Node that outlives its recording leaves no map, and is still named in the next", async (scratch) => {
  const node = [process.execPath, "--no-turbo-inlining", `${MANAGED}/payroll.js`, 60];
  const first = scratch.start([HOTLINE, "record", "-o", "first.hotline", "-d", 1, "--", ...node]);
  const children = () => fs.readFileSync(`/proc/${first.pid}/task/${first.pid}/children`, "utf8").split(" ");
  const pid = await waitFor("Node that holds a removed map", () =>
    children().find((each) => each && scratch.run(["ls", "-l", `/proc/${each}/fd`], { ok: false }).stdout.includes(`perf-${each}.map (deleted)`)));
  scratch.record(["--pid", pid, "-d", 0.5]);
  assert.ok(shareOf(scratch, "gross") > 0.1);
});

test("Node below a shell is left as it is, and the diagnosis gives the flag", (scratch) => {
  scratch.record(["--", "sh", "-c", `'${process.execPath}' ${MANAGED}/payroll.js 0.3`]);
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").fix, /--perf-basic-prof/);
  assert.ok(!codes(scratch).includes("runtime-adjusted"));
});

let compiledPayroll;

function javaCommand(scratch, options, seconds) {
  if (!compiledPayroll) scratch.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", `${MANAGED}/Payroll.java`]);
  compiledPayroll ??= fs.readFileSync(scratch.path("Payroll.class"));
  fs.writeFileSync(scratch.path("Payroll.class"), compiledPayroll);
  return ["java", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Payroll::*", ...options, "Payroll", seconds];
}

async function attachToJava(scratch, options, user = [], prepare = () => {}) {
  const target = scratch.start([...user, ...javaCommand(scratch, options, 60)], { stdio: ["ignore", "pipe", "ignore"] });
  await once(target.stdout, "data");
  prepare(target.pid);
  let printed = "";
  target.stdout.on("data", (text) => (printed += text));
  scratch.record(["--pid", target.pid, "-d", 0.6]);
  assert.match(fs.readFileSync(`/proc/${target.pid}/status`, "utf8"), /State:\s[RS]/);
  target.kill();
  await once(target.stdout, "end");
  assert.equal(printed.trim(), "", "the JVM printed something");
  assert.ok(!fs.statSync(`/tmp/perf-${target.pid}.map`, { throwIfNoEntry: false })?.isFile());
}

test("launched Java has method names and whole stacks with no flags", (scratch) => {
  scratch.record(["--", ...javaCommand(scratch, [], 0.7)]);
  const [gross, tax] = ["gross", "tax"].map((name) => shareOf(scratch, "JavaMain", `Payroll.${name}`));
  assert.ok(gross + tax > 0.6);
  assertNear("the share of gross", gross / (gross + tax), 0.75, 0.1);
  assert.match(diagnosis(scratch.view("summary"), "runtime-adjusted").message, /JVM|Java/);
});

test("another user's running JVM is asked for its names, and its stacks are labelled", NEEDS_ROOT, async (scratch) => {
  await attachToJava(scratch, [], AS_NOBODY);
  assert.ok(shareOf(scratch, "[truncated]", "Payroll.gross") > 0.5);
  assert.ok(scratch.view("summary").diagnostics.some(({ fix }) => fix.includes("PreserveFramePointer")));
});

test("a JVM that does not listen is not signalled", async (scratch) => {
  fs.writeFileSync(scratch.path("options"), "# hardened\r\n-XX:+DisableAttachMechanism\r\n");
  await attachToJava(scratch, [], ["env", "JDK_JAVA_OPTIONS=-Xss2m @options"]);
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").message, /attach mechanism/);
});

test("a JVM with -Xrs that has lost its socket is not signalled", async (scratch) => {
  await attachToJava(scratch, ["-Xrs"], [], (pid) => fs.rmSync(`/tmp/.java_pid${pid}`, { force: true }));
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").message, /takes signals/);
});

test("a JVM is not made to write its map into a FIFO", async (scratch, t) => {
  await attachToJava(scratch, [], [], (pid) => {
    scratch.run(["mkfifo", `/tmp/perf-${pid}.map`]);
    t.after(() => fs.rmSync(`/tmp/perf-${pid}.map`));
  });
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").message, /not its own/);
});

test("a program that only looks like a JVM is not signalled", (scratch) => {
  scratch.build("jitter", [`${MANAGED}/lookalike.c`], "java");
  scratch.record(["--", "sh", "-c", "./java unlisted 0.2"]);
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").message, /not a running HotSpot/);
});

// Debian has only one version. The others are conda-forge's, kept in the build folder.
function findPython(scratch, version) {
  if (version === "of the system") return { python: "/usr/bin/python3" };
  const prefix = path.join(path.dirname(HOTLINE), `python-${version}`);
  const python = path.join(prefix, "bin/python3");
  if (fs.existsSync(python)) return { python };
  if (scratch.run(["sh", "-c", "command -v micromamba"], { ok: false }).status !== 0) return { why: "needs micromamba, to fetch conda-forge's Python" };
  const { status } = scratch.run(["micromamba", "create", "-q", "-y", "--no-deps", "-p", prefix, "-c", "conda-forge", `python=${version}`], { ok: false });
  return status === 0 ? { python } : { why: "conda-forge's Python could not be fetched" };
}

for (const version of ["of the system", "3.12", "3.13"]) {
  test(`the frames of Python ${version} lie among the native ones, with their lines`, NEEDS_ROOT, (scratch, t) => {
    const { python, why } = findPython(scratch, version);
    if (why) return t.skip(why);
    const script = `${MANAGED}/payroll.py`;
    scratch.record(["--capture", "bpf", "--", python, script, 1.2]);
    const stacks = scratch.stacks();
    const calledFromC = (frames) => through("Py_RunMain", "settle", "gross")(frames) && frames.indexOf("gross") > frames.indexOf("settle") + 1;
    assertNear("gross", share(stacks, calledFromC), 0.7, 0.2);
    assertNear("the other thread", share(stacks, through("Thread.run", "Büro.税")), 0.22, 0.12);
    assert.equal(share(stacks, (frames) => frames.includes("settle") && frames.includes("Büro.税")), 0);
    const { rows } = scratch.view("source", ["--function", "gross"]);
    assert.match(rows.reduce((a, b) => (a.total_s > b.total_s ? a : b)).text, /HOT LINE/);
  });
}

test("a Python thread that slept before the recording began is found in its function", NEEDS_ROOT, async (scratch) => {
  const script = "import time\ndef doze():\n  print(flush=True); time.sleep(60)\ndoze()";
  const target = scratch.start(["/usr/bin/python3", "-c", script], { stdio: ["ignore", "pipe", "ignore"] });
  await once(target.stdout, "data");
  scratch.record(["-a", "threading", "--capture", "bpf", "--pid", target.pid, "-d", 0.3]);
  assert.ok(share(scratch.stacks(["--metric", "wait"]), through("<module>", "doze")) > 0.5);
});

test("the perf source says that it cannot know Python's frames", (scratch) => {
  scratch.record(["--capture", "perf", "--", "/usr/bin/python3", `${MANAGED}/payroll.py`, 0.2]);
  assert.equal(shareOf(scratch, "gross"), 0);
  assert.match(diagnosis(scratch.view("summary"), "jit-unnamed").fix, /bpf/);
});
