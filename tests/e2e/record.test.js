// Sampling: the right numbers, from the right processes, with whole stacks.
import assert from "node:assert/strict";
import fs from "node:fs";
import { total } from "../support/counters.js";
import {
  HOTLINE, NEEDS_ROOT, assertNear, diagnosis, share, test, testOnBothSources, through, waitFor,
} from "../support/hotline.js";
import { awaitFile, buildPlugin, ctl, secondsIn, startActs, startRecorder, touch } from "../support/recorder.js";

function assertShares(scratch) {
  const stacks = scratch.stacks();
  assertNear("parse", share(stacks, through("main", "load", "parse")), 0.6, 0.07);
  assertNear("compress", share(stacks, through("main", "store", "compress")), 0.3, 0.07);
  assertNear("checksum", share(stacks, through("main", "store", "checksum")), 0.1, 0.05);
}

testOnBothSources("a known split of CPU time is measured, with no warning", (scratch, source) => {
  const { stderr, stdout } = scratch.record([...source, "--", scratch.build("shares"), 1]);
  assertShares(scratch);
  const summary = scratch.view("summary");
  assertNear("cpu_s", summary.cpu_s, 1, 0.2);
  assert.equal(summary.capture, source[1]);
  assert.ok(summary.complete_stacks > 0.99);
  assert.deepEqual(summary.diagnostics.filter(({ severity }) => severity !== "info"), []);
  assert.equal(stdout, "");
  assert.match(stderr, /parse[^]*hotline report/);
  assert.equal(fs.statSync(scratch.path("r.hotline")).mode & 0o777, 0o600);
});

test("a stripped module whose hot functions have names raises no warning", (scratch) => {
  scratch.record([scratch.build("clock_reader")]);
  const { rows, diagnostics } = scratch.view("hotspots");
  assert.ok(rows.some((row) => row.module === "[vdso]"));
  assert.deepEqual(diagnostics.filter(({ code }) => code === "no-symbols"), []);
});

test("without privileges it falls back, and says why and what is unseen", (scratch) => {
  const job = `${scratch.build("shares")} 1; dd if=/dev/urandom of=/dev/null bs=1M count=200`;
  scratch.run([...scratch.unprivileged(), "record", "-o", "r.hotline", "--", "sh", "-c", job]);
  const summary = scratch.view("summary");
  assert.equal(summary.capture, "perf");
  assert.match(diagnosis(summary, "capture-fallback").message, /paranoid|CAP_/);
  assert.match(diagnosis(summary, "kernel-hidden").message, /\d m?s/);
  assertNear("parse", secondsIn(scratch, "parse"), 0.6, 0.15);
});

testOnBothSources("children that live 20 ms are seen, each under its own name", (scratch, source) => {
  scratch.build("acts");
  const job = "for i in $(seq 20); do cp acts brief$i; ./brief$i late=0.02; rm brief$i; done";
  scratch.record([...source, "--", "sh", "-c", job]);
  const seen = scratch.stacks().filter(({ frames }) => through("main", "late")(frames));
  assert.ok(new Set(seen.map(({ process }) => process)).size >= 18);
});

testOnBothSources("a busy neighbour and an earlier child are not counted", async (scratch, source) => {
  await startActs(scratch, ["early=60"]);
  const parent = scratch.start(["sh", "-c", "./acts touch=forked early=60 & ./acts await=go; ./acts late=0.4"]);
  await awaitFile(scratch, "forked");
  const recorder = await startRecorder(scratch, [...source, "--pid", parent.pid]);
  touch(scratch, "go");
  assert.equal(await recorder.exited, 0);
  assert.equal(secondsIn(scratch, "early"), 0);
  assertNear("late", secondsIn(scratch, "late"), 0.4, 0.12);
  assert.match(diagnosis(scratch.view("summary"), "target-detached").fix, /--name acts/);
});

test("nor are the time and faults of an earlier child that is waited for", async (scratch) => {
  scratch.build("acts");
  const earlier = "(for i in $(seq 100); do ./acts; done; ./acts early=0.5 touch=forked await=go)";
  const parent = scratch.start(["sh", "-c", `${earlier}; ./acts touch=reaped await=on late=0.2; ./acts touch=ran await=never`]);
  await awaitFile(scratch, "forked");
  await startRecorder(scratch, ["--pid", parent.pid]);
  touch(scratch, "go");
  await awaitFile(scratch, "reaped");
  ctl(scratch, "mark", "between readings");
  touch(scratch, "on");
  await awaitFile(scratch, "ran");
  ctl(scratch, "stop");
  assertNear("the kernel's figure", JSON.parse(scratch.hotline(["list", "--format", "json"]).stdout).rows[0].cpu_s, 0.2, 0.15);
  assert.ok(total(scratch.view("counters"), "page-faults").count < 1000);
});

test("children that are too brief for the perf source's timers are pointed out", (scratch) => {
  const job = `for i in $(seq 150); do ${scratch.build("acts")} late=0.004; done`;
  scratch.record(["--capture", "perf", "-e", "cpu-clock", "--interval", "10ms", "sh", "-c", `${job}; ${job}`]);
  assert.match(diagnosis(scratch.view("summary"), "samples-lost").message, /stand for only.*30\d threads and processes/);
});

testOnBothSources("libraries that take each other's place keep their own names", (scratch, source) => {
  const [first, second] = ["first_body", "other_body"].map((body) => buildPlugin(scratch, body));
  scratch.record([...source, "--", scratch.build("acts"), `load=${first}`, `load=${second}`]);
  assertNear("first_body", secondsIn(scratch, "first_body"), 0.3, 0.1);
  assertNear("other_body", secondsIn(scratch, "other_body"), 0.3, 0.1);
});

test("a 600 KB stack is whole with bpf, and labelled as cut with perf", NEEDS_ROOT, (scratch) => {
  const command = [scratch.build("acts"), "deep=600", "late=0.3"];
  scratch.record(["--", ...command]);
  const dives = (frames) => frames.filter((frame) => frame === "dive").length;
  assert.ok(share(scratch.stacks(), (frames) => frames.includes("main") && dives(frames) === 600) > 0.97);
  scratch.record(["--capture", "perf", "--", ...command], { output: "cut.hotline" });
  assert.ok(share(scratch.stacks([], "cut.hotline"), (frames) => frames[0] === "[truncated]") > 0.97);
  diagnosis(scratch.view("summary", [], "cut.hotline"), "stacks-truncated");
});

test("kernel frames lie on top of the user stack", NEEDS_ROOT, (scratch) => {
  scratch.record(["--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"]);
  const onTop = (frames) => /start/.test(frames.slice(0, 3).join()) && /(vfs|ksys)_read_\[k\]/.test(frames.join());
  assert.ok(share(scratch.stacks(), onTop) > 0.8);
});

testOnBothSources("attaching under thread churn counts each thread once", async (scratch, source) => {
  const target = await startActs(scratch, ["churn=60"]);
  const cpuSeconds = () => {
    const fields = fs.readFileSync(`/proc/${target.pid}/stat`, "utf8").split(" ").map(Number);
    return fields.slice(13, 17).reduce((sum, ticks) => sum + ticks) / 100;
  };
  const before = cpuSeconds();
  scratch.record([...source, "--pid", target.pid, "-d", "0.7s"]);
  const used = cpuSeconds() - before;
  const { cpu_s } = scratch.view("summary");
  assert.ok(cpu_s > 0.02 && cpu_s < used * 1.2, `${cpu_s} s were sampled of ${used}`);
});

testOnBothSources("attaching works after the main thread has exited", async (scratch, source) => {
  const target = await startActs(scratch, ["leave=60"]);
  await waitFor("zombie leader", () => / Z /.test(fs.readFileSync(`/proc/${target.pid}/stat`, "utf8")));
  scratch.record([...source, "--pid", target.pid, "-d", "0.5s"]);
  assert.ok(share(scratch.stacks(), through("start_thread", "late")) > 0.98);
});

test("a target that moves to another CPU is followed there", NEEDS_ROOT, async (scratch, context) => {
  if (scratch.run(["nproc"]).stdout < 2) return context.skip("needs two CPUs");
  const target = await startActs(scratch, ["late=60"]);
  scratch.run(["taskset", "-pc", 0, target.pid]);
  await startRecorder(scratch, ["--pid", target.pid]);
  scratch.run(["taskset", "-pc", 1, target.pid]);
  await waitFor("samples on CPU 1", () => scratch.hotspots(["--cpu", 1]).late?.samples > 50);
});

test("a reused pid is a stranger", NEEDS_ROOT, (scratch) => {
  scratch.build("acts");
  scratch.build("with_pid");
  const job = `sh -c './acts await=go; ./acts late=0.2 & echo $! >used; wait; ./acts touch=freed await=over' &
    ${HOTLINE} record -q --notify-fd 3 -o r.hotline --pid $! 3>started &
    until [ -s started ]; do sleep 0.02; done
    ./acts touch=go await=freed
    ./with_pid $(cat used) ./acts early=0.2 touch=over && wait`;
  // In a pid namespace of its own, nobody else takes the pid first.
  scratch.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", job]);
  assertNear("late", secondsIn(scratch, "late"), 0.2, 0.08);
  assert.equal(secondsIn(scratch, "early"), 0);
});

testOnBothSources("samples that find no room are counted and shown", async (scratch, source) => {
  const target = await startActs(scratch, ["await=go", "deep=100", "late=1", "touch=done", "await=never"]);
  const recorder = await startRecorder(scratch, [...source, "--pid", target.pid]);
  recorder.kill("SIGSTOP");
  touch(scratch, "go");
  await awaitFile(scratch, "done");
  recorder.kill("SIGCONT");
  ctl(scratch, "stop");
  const summary = scratch.view("summary");
  assert.ok(summary.lost_samples > 500, `${summary.lost_samples} were lost`);
  assertNear("all samples", summary.samples + summary.lost_samples, 1000, 250);
  diagnosis(summary, "samples-lost");
});

testOnBothSources("a child is counted even if the record of its fork was lost", async (scratch, source) => {
  const job = "./acts touch=up await=go flood=10000; ./acts touch=forked await=on late=0.3";
  scratch.build("acts");
  // On one CPU, so that the fork's record meets the ring that was filled.
  const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1];
  const recorder = await startRecorder(scratch, [...source, "taskset", "-c", cpu, "sh", "-c", `${job}; true`]);
  await awaitFile(scratch, "up");
  recorder.kill("SIGSTOP");
  touch(scratch, "go");
  await awaitFile(scratch, "forked");
  recorder.kill("SIGCONT");
  ctl(scratch, "mark", "caught up");
  touch(scratch, "on");
  assert.equal(await recorder.exited, 0);
  assertNear("late", secondsIn(scratch, "late"), 0.3, 0.1);
});

test("a rate that would stall the target is lowered, and times stay right", NEEDS_ROOT, (scratch) => {
  scratch.record(["--interval", "0.01ms", "--", scratch.build("acts"), "late=0.3"]);
  diagnosis(scratch.view("summary"), "throttled");
  assertNear("late", secondsIn(scratch, "late"), 0.3, 0.1);
  scratch.record(["-F", 10000, "--", "./acts", "deep=400", "late=1.5"], { output: "deep.hotline" });
  assert.match(diagnosis(scratch.view("summary", [], "deep.hotline"), "throttled").message, /so deep/);
});

test("results are numbered, never overwritten, and can go through a pipe", (scratch) => {
  scratch.hotline(["record", "--", "true"]);
  scratch.hotline(["record", "--", "true"]);
  assert.deepEqual(fs.readdirSync(scratch.folder).sort(), ["r000hs.hotline", "r001hs.hotline"]);
  const again = scratch.record(["--", "touch", "ran"], { output: "r000hs.hotline", ok: false });
  assert.equal(again.status, 125);
  assert.ok(!fs.existsSync(scratch.path("ran")));
  assert.equal(scratch.view("summary", [], "r000hs").state, "finished");

  scratch.build("shares");
  const piped = scratch.run(["sh", "-c", `${HOTLINE} record -o - -- sh -c 'echo aside; ./shares 1' | cat >r.hotline`]);
  assert.match(piped.stderr, /aside/);
  assertShares(scratch);
});

test("a terminal gets a live progress line", (scratch) => {
  const command = `${HOTLINE} record -- ${scratch.build("acts")} late=0.8`;
  assert.match(scratch.run(["script", "-qec", command, "/dev/null"]).stdout, /recording for \d+\.\d s, \d+ samples/);
});

test("perf's options are refused with what to type instead", (scratch) => {
  for (const [words, fix] of [
    [["-g"], /always recorded/],
    [["--call-graph=dwarf"], /always recorded/],
    [["--off-cpu"], /-a threading/],
    [["-a", "-g"], /--system/],
  ]) {
    const { status, stderr } = scratch.hotline(["record", ...words, "--", "true"], { ok: false });
    assert.equal(status, 2);
    assert.match(stderr, fix);
  }
});
