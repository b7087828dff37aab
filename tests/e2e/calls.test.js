import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";

import { assertNear, diagnosis, HOTLINE, NEEDS_ROOT, test, waitFor } from "../support/hotline.js";
import { buildAnnotated } from "../support/itt.js";
import { ctl, startRecorder } from "../support/recorder.js";

const messages = (reply) => reply.diagnostics.filter((each) => each.code === "call-counting").map((each) => each.message).join("\n");

test("calls are counted exactly from a launch, by name and pattern, in libraries too", NEEDS_ROOT, (scratch) => {
  scratch.record(["--count-calls", "decode_[hbn]*,getppid,decode_heder", "--", scratch.build("called"), "plain"]);
  const rows = scratch.hotspots();
  assert.deepEqual(["decode_header", "decode_body", "decode_nothing", "getppid", "main"].map((name) => rows[name].calls), [1000, 3000, 0, 1000, null]);
  const summary = scratch.view("summary");
  assert.match(messages(summary), /5000 calls .* cost the target about 0\.\d*[1-9]/);
  assert.match(messages(summary), /matches 'decode_heder'/);
  assert.doesNotMatch(messages(summary), /may be missing/);
  assert.ok(summary.complete_stacks > 0.9, `${summary.complete_stacks} of the stacks are whole`);
});

test("threads and children are counted behind a shell", NEEDS_ROOT, (scratch) => {
  scratch.record(["--count-calls", "decode_header", "--", "sh", "-c", `${scratch.build("called")} family; true`]);
  assert.equal(scratch.hotspots().decode_header.calls, 3000);
});

test("another process that runs the launched file is not counted, and soon not trapped", NEEDS_ROOT, async (scratch) => {
  const program = scratch.build("called", ["-no-pie"], "fixed");
  const address = parseInt(/^(\w+) t decode_body$/m.exec(scratch.run(["nm", program]).stdout)[1], 16);
  const pipes = { stdio: ["pipe", "pipe", "ignore"] };
  const round = (child) => (child.stdin.write("\n"), once(child.stdout, "data"));
  const stranger = scratch.start([program, "gated"], pipes);
  await round(stranger);
  const memory = fs.openSync(`/proc/${stranger.pid}/mem`);
  const entry = () => {
    const bytes = Buffer.alloc(4);
    fs.readSync(memory, bytes, 0, bytes.length, address);
    return bytes.toString("hex");
  };
  const untouched = entry();
  const recorder = scratch.start([HOTLINE, "record", "-o", "r.hotline", "--count-calls", "decode_body", "--", program, "gated"], pipes);
  await round(recorder);
  assert.notEqual(entry(), untouched);
  for (let i = 0; i < 4; i++) await round(stranger);
  await waitFor("the probe to leave the other process", () => entry() === untouched);
  fs.closeSync(memory);
  await round(recorder);
  recorder.stdin.end();
  await once(recorder, "exit");
  // The program makes one more round as it ends.
  assert.equal(scratch.hotspots().decode_body.calls, 9000);
});

test("an attach counts exactly, but not during a pause", NEEDS_ROOT, async (scratch) => {
  const target = scratch.start([scratch.build("called"), "gated"], { stdio: ["pipe", "pipe", "ignore"] });
  const round = () => (target.stdin.write("\n"), once(target.stdout, "data"));
  await round();
  const recorder = await startRecorder(scratch, ["--count-calls", "decode_header", "--pid", target.pid]);
  for (const verb of ["pause", "resume", "stop"]) {
    await round();
    ctl(scratch, verb);
  }
  await recorder.exited;
  await round();
  assert.equal(scratch.hotspots().decode_header.calls, 2000);
});

test("auto counts the hottest functions, and lets go of one that is called too often", NEEDS_ROOT, (scratch) => {
  const roundSeconds = Number(scratch.record(["--count-calls", "auto", "--", scratch.build("called"), "hot"]).stdout);
  const { slow_step } = scratch.hotspots();
  const summary = scratch.view("summary");
  const wanted = (roundSeconds * slow_step.total_s) / summary.cpu_s;
  assertNear("the time of a call", slow_step.per_call_s, wanted, 0.25 * wanted);
  assert.match(messages(summary), /slow_step from [\d.]+ to [\d.]+ s[;.]/);
  assert.match(messages(summary), /quick_step from [\d.]+ to [\d.]+ s, when its probe was removed/);
});

test("a program pauses, resumes, names threads and marks tasks through the ITT API", (scratch, t) => {
  const { why } = buildAnnotated(scratch);
  if (why) return t.skip(why);
  scratch.record(["--", "./annotated"]);
  const seconds = (name, filters) => scratch.hotspots(filters)[name]?.total_s ?? 0;
  assert.deepEqual([seconds("warm_up"), seconds("cool_down")], [0, 0]);
  assertNear("a task", seconds("load_rows", ["--task", "load"]), 0.2, 0.06);
  assertNear("a task within it", seconds("sort_rows", ["--task", "sort"]), 0.1, 0.04);
  assertNear("a task that never ends", seconds("unmarked", ["--task", "unended"]), 0.1, 0.04);
  assert.deepEqual([seconds("unmarked", ["--task", "load"]), seconds("load_rows", ["--task", "sort"])], [0, 0]);
  const timeline = scratch.view("timeline");
  const lane = timeline.lanes.find((each) => each.name === "a loader with a long name");
  assert.deepEqual(lane.tasks.map((task) => task.name).sort(), ["load", "sort"]);
  assert.match(diagnosis(timeline, "runtime-adjusted").message, /ITT/);

  scratch.record(["--runtime", "native", "--", "./annotated"], { output: "native.hotline" });
  assert.ok(scratch.hotspots([], "native.hotline").warm_up);
  assert.doesNotMatch(scratch.record(["--", "env"], { output: "env.hotline" }).stdout, /ITTNOTIFY|HOTLINE_ITT/);
});
