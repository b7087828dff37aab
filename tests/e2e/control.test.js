// Pausing, resuming, marking and stopping, and what a recording survives.
import assert from "node:assert/strict";
import fs from "node:fs";
import { HOTLINE, NEEDS_ROOT, diagnosis, sleep, test, testOnBothSources, waitFor } from "../support/hotline.js";
import {
  awaitFile, buildPlugin, ctl, secondsIn, startActs, startNappers, startRecorder, touch,
} from "../support/recorder.js";

const resultBytes = (scratch) => fs.statSync(scratch.path("r.hotline")).size;

// A timer never fires early, but on a busy machine it may be late.
function assertLasted(name, seconds, wanted) {
  assert.ok(seconds >= wanted - 0.001 && seconds < wanted + 0.5, `${name} is ${seconds}, wanted ${wanted}`);
}

testOnBothSources("a pause adds nothing to the file, and what was loaded in it has names", async (scratch, source) => {
  const plugin = buildPlugin(scratch, "loaded_in_pause");
  const inPause = ["await=paused", "early=0.2", "churn=1", `keep=${plugin}`, "touch=loaded", "await=resumed"];
  const command = [scratch.build("acts"), "late=0.2", "touch=ran", ...inPause, "use"];
  const recorder = await startRecorder(scratch, [...source, "--interval", "0.01ms", "--data-limit", "5MB", ...command]);
  await awaitFile(scratch, "ran");
  assert.equal(ctl(scratch, "pause").state, "paused");
  const before = resultBytes(scratch);
  touch(scratch, "paused");
  await awaitFile(scratch, "loaded");
  assert.equal(resultBytes(scratch), before);
  assert.equal(scratch.view("summary").state, "paused");
  assert.equal(ctl(scratch, "resume").state, "recording");
  touch(scratch, "resumed");
  assert.equal(await recorder.exited, 0);

  const rows = scratch.hotspots();
  assert.ok(rows.late && rows.loaded_in_pause && !rows.early && !rows.brief, Object.keys(rows).join());
  const summary = scratch.view("summary");
  assert.ok(summary.paused_s > 1.2 && summary.paused_s < summary.elapsed_s);
  assert.equal(summary.threads, 1);
});

function timerInterrupts() {
  const [line] = fs.readFileSync("/proc/interrupts", "utf8").match(/^.*(LOC|arch_timer).*$/m);
  return line.split(/\s+/).map(Number).filter(Number.isInteger).reduce((sum, count) => sum + count);
}

test("no timer runs during a pause", NEEDS_ROOT, async (scratch) => {
  const perSecond = async () => {
    const [before, start] = [timerInterrupts(), Date.now()];
    await sleep(300);
    return ((timerInterrupts() - before) / (Date.now() - start)) * 1000;
  };
  await startRecorder(scratch, ["-e", "cpu-clock", "-F", 15000, scratch.build("acts"), "late=60"]);
  const running = await perSecond();
  ctl(scratch, "pause");
  assert.ok(running - (await perSecond()) > 7000);
});

test("--resume-after and --duration count paused and unpaused time", async (scratch) => {
  const target = await startActs(scratch, ["late=60"]);
  scratch.record(["--pid", target.pid, "--resume-after", "0.6s", "-d", "0.4s"]);
  const { paused_s, elapsed_s } = scratch.view("summary");
  assertLasted("paused_s", paused_s, 0.6);
  assertLasted("unpaused time", elapsed_s - paused_s, 0.4);
});

test("marks are kept, and stop returns with the result finished", async (scratch) => {
  const target = await startActs(scratch, ["late=60"]);
  const recorder = await startRecorder(scratch, ["--pid", target.pid]);
  ctl(scratch, "mark", "cache <warm>");
  scratch.hotline(["ctl", "mark", "without a result"]);
  assert.match(scratch.hotline(["ctl", "status"]).stdout, /recording/);
  assert.equal(ctl(scratch, "stop").state, "finished");
  assert.equal(scratch.view("summary").state, "finished");
  assert.deepEqual(scratch.view("timeline").marks.map(({ text }) => text), ["cache <warm>", "without a result"]);
  assert.equal(await recorder.exited, 0);
  assert.match(scratch.hotline(["ctl", "pause"], { ok: false }).stderr, /not being recorded/);
});

test("another user cannot control a recording, even one that they can read", NEEDS_ROOT, async (scratch) => {
  await startRecorder(scratch, [scratch.build("acts"), "await=never"]);
  fs.chmodSync(scratch.path("r.hotline"), 0o644);
  const refused = scratch.run([...scratch.unprivileged(), "ctl", "stop", "r.hotline"], { ok: false });
  assert.match(refused.stderr, /no-permission/);
  assert.equal(ctl(scratch, "status").state, "recording");
});

test("a recording that is never resumed, too short or asleep says so", async (scratch) => {
  scratch.record(["--start-paused", scratch.build("acts"), "late=0.1"], { output: "paused.hotline" });
  diagnosis(scratch.view("hotspots", [], "paused"), "always-paused");
  scratch.record(["true"], { output: "short.hotline" });
  diagnosis(scratch.view("summary", [], "short"), "target-too-short");

  scratch.record(["--pid", (await startNappers(scratch)).pid, "-d", 1]);
  const summary = scratch.view("summary");
  assertLasted("elapsed_s", summary.elapsed_s, 1);
  assert.match(diagnosis(summary, "target-idle").message, /\b10\b.*take_nap/);
});

test("the data limit ends the recording cleanly, and the file never passes it", async (scratch) => {
  const target = await startActs(scratch, ["late=100"]);
  scratch.record(["--pid", target.pid, "-F", 15000, "--data-limit", "20K"]);
  assert.ok(resultBytes(scratch) <= 20000);
  const summary = scratch.view("summary");
  assert.equal(summary.state, "finished");
  diagnosis(summary, "data-limit");
  assert.equal(summary.hotspots[0].function, "late");
});

test("a full disk keeps what was written, and the command runs to its end", NEEDS_ROOT, (scratch) => {
  scratch.build("acts");
  fs.mkdirSync(scratch.path("small"));
  const untilStopped = `../acts late=0.3; while ${HOTLINE} ctl status r.hotline; do ../acts late=0.1; done`;
  const job = `mount -t tmpfs -o size=32k none small && cd small &&
    ${HOTLINE} record -F 15000 -o r.hotline -- sh -c '${untilStopped}; touch ../ended'; cp r.hotline ..`;
  assert.match(scratch.run(["unshare", "--mount", "sh", "-c", job]).stderr, /disk-full/);
  assert.ok(fs.existsSync(scratch.path("ended")));
  diagnosis(scratch.view("summary"), "disk-full");
  assert.ok(secondsIn(scratch, "late") > 0.1);
});

function bpfProgramOf(scratch, pid) {
  return scratch.run(["grep", "-rhs", "^prog_id", `/proc/${pid}/fdinfo`], { ok: false }).stdout.match(/\d+/)[0];
}

test("SIGKILL at any moment loses about a second, and leaves nothing behind", NEEDS_ROOT, async (scratch) => {
  const target = await startActs(scratch, ["late=100"]);
  const runs = await Promise.all([0, 130, 1210, 1730, 2290].map(async (moment) => {
    const output = `${moment}.hotline`;
    const recorder = await startRecorder(scratch, ["--pid", target.pid], { output });
    const [started, program] = [Date.now(), bpfProgramOf(scratch, recorder.pid)];
    await sleep(moment);
    recorder.kill("SIGKILL");
    const lived = (Date.now() - started) / 1000;
    await recorder.exited;
    return { output, lived, program };
  }));
  assert.equal(target.exitCode, null);
  fs.rmSync(scratch.path("acts"));
  for (const { output, lived, program } of runs) {
    const summary = scratch.view("summary", [], output);
    diagnosis(summary, "interrupted");
    assert.ok(summary.elapsed_s > lived - 1.3, `${summary.elapsed_s} s of ${lived} were kept`);
    if (lived > 2) assert.equal(summary.hotspots[0].function, "late");
    await waitFor("unloading", () => scratch.run(["/usr/sbin/bpftool", "prog", "show", "id", program], { ok: false }).status);
  }
});

test("HOTLINE_LOG=trace tells what the recorder does", (scratch) => {
  const { stderr } = scratch.record(["-q", "true"], { env: { ...process.env, HOTLINE_LOG: "trace" } });
  assert.match(stderr, /capturing with the[^]*finished: target-exited/);
  assert.equal(scratch.record(["-q", "true"], { output: "quiet.hotline" }).stderr, "");
});
