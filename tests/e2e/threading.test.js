import assert from "node:assert/strict";
import fs from "node:fs";

import { assertNear, diagnosis, HOTLINE, NEEDS_ROOT, share, sleep, test, through, waitFor } from "../support/hotline.js";
import { ctl, startRecorder } from "../support/recorder.js";
import { assertKinds, blockedIn, startBlocked, sum, truthOf } from "../support/waits.js";

const THREADING = ["-a", "threading"];
const waitRows = (scratch, filters = [], result = undefined) => scratch.view("waits", ["--limit", 0, ...filters], result).rows;

function assertPartsAddUp(scratch) {
  const { rows } = scratch.view("threads");
  const { elapsed_s } = scratch.view("summary");
  assert.ok(rows.length > 1);
  for (const tid of new Set(rows.map((row) => row.tid))) {
    // A thread has a row for each program that it runs.
    const own = rows.filter((row) => row.tid === tid).map((row) => ({ ...row, life: (row.end_s || elapsed_s) - row.start_s }));
    const waited = sum(waitRows(scratch, ["--tid", tid]), "wait_s");
    const life = sum(own, "life");
    assertNear("the waits", waited, sum(own, "runnable_s") + sum(own, "blocked_s"), 0.01 * life + 0.005);
    assertNear("the states", sum(own, "running_s") + sum(own, "runnable_s") + sum(own, "blocked_s"), life, 0.02 * life + 0.005);
    // CPU time is sampled, and a thread that runs in bursts is hit at random.
    assertNear("the parts", sum(own, "cpu_s") + waited, life, 0.02 * life + 0.01 + 2 * sum(own, "margin"));
  }
}

test("each kind of wait has its object, time, stack and waker", NEEDS_ROOT, (scratch) => {
  const { stdout } = scratch.record([...THREADING, "--", scratch.build("waiter"), "kinds"]);
  assertKinds(waitRows(scratch), truthOf(stdout), 0.005);
  assertPartsAddUp(scratch);
  assert.ok(share(scratch.stacks(["--metric", "wait"]), through("main", "on_mutex")) > 0.01);
  const text = scratch.hotline(["report", "r.hotline", "--view", "waits", "--function", "on_mutex"]).stdout;
  assert.match(text, /mutex +stock_lock +on_mutex[^]*woken by[^]*release_each/);
  assert.match(scratch.hotline(["report", "r.hotline", "--view", "waits", "--format", "csv"]).stdout, /stock_lock,mutex,on_mutex/);
});

test("kinds are told in a static, and in a stripped, program", NEEDS_ROOT, (scratch) => {
  const { stdout } = scratch.record([...THREADING, "--", scratch.build("waiter", ["-static"], "static"), "kinds"]);
  const kinds = (result) => new Set(waitRows(scratch, [], result).map((row) => row.kind));
  assertNear("the mutex", sum(waitRows(scratch).filter((row) => row.object === "stock_lock"), "wait_s"), truthOf(stdout).on_mutex, 0.05);
  scratch.record([...THREADING, "--", scratch.build("waiter", ["-s"], "stripped"), "kinds"], { output: "s.hotline" });
  for (const found of [kinds("r.hotline"), kinds("s.hotline")])
    for (const kind of ["mutex", "rwlock", "condition", "semaphore", "barrier", "join"]) assert.ok(found.has(kind), kind);
});

test("waits for the disk name the file, and page faults are told apart", NEEDS_ROOT, (scratch, t) => {
  if (/tmpfs|ramfs/.test(scratch.run(["stat", "-f", "-c", "%T", "."]).stdout)) return t.skip("the scratch folder is not on a disk");
  scratch.record([...THREADING, "--", scratch.build("waiter"), "disk", 40]);
  const rows = waitRows(scratch);
  assert.ok(blockedIn(rows, "on_disk").some((row) => row.kind === "io" && row.object.endsWith("journal.bin")));
  assert.ok(blockedIn(rows, "on_fault").some((row) => row.kind === "page-fault"));
});

test("short waits are sampled with weights that keep times and counts right", NEEDS_ROOT, (scratch) => {
  const rounds = 2000;
  const truth = truthOf(scratch.record([...THREADING, "--", scratch.build("waiter"), "naps", rounds]).stdout);
  const reply = scratch.view("waits", ["--limit", 0]);
  const of = (name) => reply.rows.filter((row) => row.function === name);
  // The program's own figure lacks the switches themselves, which its CPU clock is charged for.
  for (const name of ["short_nap", "longer_nap"]) assertNear(name, sum(of(name), "wait_s"), truth[name], 0.25 * truth[name]);
  assertNear("the count", sum(blockedIn(reply.rows, "short_nap"), "count"), 3 * rounds, 0.25 * 3 * rounds);
  const [thread] = scratch.view("threads").rows;
  assertNear("the total", reply.total, thread.wait_s, 0.01 * thread.wait_s);
  assert.ok(thread.switches >= 3.9 * rounds);
});

test("the data does not grow with the rate of switches", NEEDS_ROOT, (scratch) => {
  scratch.record([...THREADING, "--", "taskset", "-c", 0, scratch.build("waiter"), "ping-pong", 100_000]);
  const { total, total_samples } = scratch.view("waits");
  assert.ok(sum(scratch.view("threads").rows, "switches") > 90_000);
  assert.ok(total_samples < 1000 * total + 500, `${total_samples} rows for ${total} s`);
  assertPartsAddUp(scratch);
});

test("a flood of long waits is sampled too, and still adds up", NEEDS_ROOT, (scratch, t) => {
  scratch.record([...THREADING, "--", scratch.build("crowd"), "naps"]);
  const { rows } = scratch.view("threads", ["--limit", 0, "--metric", "wait"]);
  const { total, total_samples } = scratch.view("waits");
  assertNear("the total", total, sum(rows, "wait_s"), 0.02 * total);
  if (sum(rows, "switches") < 100_000) return t.skip("the machine is too busy to switch that often");
  assert.ok(total_samples < 0.6 * sum(rows, "switches"), `${total_samples} rows for ${sum(rows, "switches")} switches`);
});

test("perf: short waits get the stack and kind of like ones that were seen", NEEDS_ROOT, (scratch) => {
  scratch.record([...THREADING, "--capture", "perf", "--", scratch.build("waiter"), "naps", 1500]);
  const blocked = waitRows(scratch).filter((row) => row.kind !== "preempted");
  const named = blocked.filter((row) => row.kind === "sleep" && row.function.endsWith("_nap"));
  // Without estimates it is about a tenth. On a busy machine some lengths of wait are never seen.
  assert.ok(sum(named, "count") > 0.3 * sum(blocked, "count"), `${sum(named, "count")} of ${sum(blocked, "count")}`);
});

for (const capture of ["bpf", "perf"]) {
  test(`${capture}: a program that a second thread runs has its own times`, NEEDS_ROOT, (scratch) => {
    const program = scratch.build("crowd");
    for (const analysis of ["hotspots", "threading"]) {
      const output = `${analysis}.hotline`;
      scratch.record(["-a", analysis, "--capture", capture, "--", program, "exec"], { output });
      const { rows } = scratch.view("threads", [], output);
      const { elapsed_s } = scratch.view("summary", [], output);
      assert.ok(rows.every((row) => row.wait_s < elapsed_s), JSON.stringify(rows));
      const after = rows.find((row) => row.name === "sleep");
      assert.ok(after.wait_s > 0.1 && after.wait_s < after.end_s - after.start_s + 0.02, JSON.stringify(after));
    }
  });

  test(`${capture}: waits that began earlier and never end count, and are no deadlock`, NEEDS_ROOT, async (scratch) => {
    const target = await startBlocked(scratch, "stall");
    scratch.record([...THREADING, "--capture", capture, "--pid", target.pid, "-d", 1]);
    const summary = scratch.view("summary");
    const [lock, nap] = blockedIn(waitRows(scratch), "queue_behind");
    assert.deepEqual([lock.kind, lock.object, lock.count, lock.threads, nap.kind], ["mutex", "stock_lock", 2, 2, "sleep"]);
    assertNear("the lock", lock.wait_s, 2 * summary.elapsed_s, 0.01);
    assert.equal(summary.limit, "lock");
    assert.match(summary.finding, /stock_lock/);
    assertPartsAddUp(scratch);
  });

  test(`${capture}: a deadlock is reported with its threads, locks and stacks`, NEEDS_ROOT, async (scratch) => {
    const target = await startBlocked(scratch, "deadlock");
    scratch.record([...THREADING, "--capture", capture, "--pid", target.pid, "-d", 0.5]);
    const summary = scratch.view("summary");
    assert.match(diagnosis(summary, "deadlock").message, /cross_locks/);
    assert.equal(summary.deadlocks.length, 1);
    assert.deepEqual(summary.deadlocks[0].map((thread) => thread.object).sort(), ["price_lock", "stock_lock"]);
    assert.ok(summary.deadlocks[0].every((thread) => thread.frames.some((frame) => frame.function === "cross_locks")));
  });

  test(`${capture}: a pause stops waits and calls, and is left out of them`, NEEDS_ROOT, async (scratch) => {
    const target = scratch.start([scratch.build("waiter"), "naps", 1e9]);
    const recorder = await startRecorder(scratch, [...THREADING, "--capture", capture, "--count-calls", "longer_nap", "--pid", target.pid]);
    await waitFor("waits", () => waitRows(scratch).length > 0);
    ctl(scratch, "pause");
    const size = fs.statSync(scratch.path("r.hotline")).size;
    await sleep(1000);
    assert.equal(fs.statSync(scratch.path("r.hotline")).size, size);
    ctl(scratch, "resume");
    await sleep(200);
    ctl(scratch, "stop");
    await recorder.exited;
    const { elapsed_s, paused_s, wait_s } = scratch.view("summary");
    assert.ok(wait_s > 0.3 * (elapsed_s - paused_s) && wait_s < elapsed_s - paused_s + 0.01, `${wait_s} of ${elapsed_s - paused_s}`);
    if (capture === "bpf") assert.ok(scratch.hotspots().longer_nap.calls <= scratch.view("threads").rows[0].switches / 3);
  });
}

test("without privileges, times are exact and what is missing is said", (scratch, t) => {
  if (Number(fs.readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8")) > 2) return t.skip("this kernel allows no unprivileged events");
  const program = scratch.build("waiter");
  scratch.run([...scratch.unprivileged(), "record", "-o", "r.hotline", ...THREADING, "--count-calls", "hold", "--", program, "kinds"]);
  const reply = scratch.view("waits", ["--limit", 0]);
  assert.ok(reply.diagnostics.some((each) => each.code === "capture-fallback" && /no wakers/.test(each.message)));
  assert.match(diagnosis(reply, "call-counting").fix, /root/);
  // The watcher may be kept from its CPU for the whole of some waits.
  assert.ok(new Set(reply.rows.filter((row) => row.function.startsWith("on_")).map((row) => row.kind)).size >= 6);
  assertPartsAddUp(scratch);
});

test("the default analysis has thread states and utilisation, and says that it has no waits", (scratch) => {
  scratch.run(["taskset", "-c", 0, HOTLINE, "record", "-o", "r.hotline", "--", scratch.build("waiter"), "busy", 3]);
  const summary = scratch.view("summary");
  assert.equal(summary.usable_cpus, 1);
  assertNear("the histogram", sum(summary.histogram, "elapsed_s"), summary.elapsed_s, 0.001);
  const { crunch } = scratch.hotspots();
  assert.ok(crunch.over_s > 0.7 * crunch.self_s, JSON.stringify(crunch));
  assert.ok(scratch.view("threads").rows.filter((thread) => thread.runnable_s > 0.3 && thread.switches > 0).length === 3);
  assert.match(diagnosis(scratch.view("waits"), "not-recorded").fix, /-a threading/);
});

test("spinning is not effective time", (scratch) => {
  const truth = truthOf(scratch.record(["--", scratch.build("waiter"), "spin"]).stdout);
  const { spin_s, effective_s } = scratch.view("summary");
  assertNear("spin", spin_s, truth.spin, 0.15 * truth.spin + 0.02);
  assertNear("effective", effective_s, 0.3, 0.06);
});

test("OpenMP's serial time and imbalance are found in a real runtime", (scratch, t) => {
  if (Number(scratch.run(["nproc"]).stdout) < 2) return t.skip("needs two CPUs");
  scratch.record(["--", scratch.build("regions", ["-fopenmp"]), 0.1, 0.1, 0.6]);
  const { openmp, limit, finding } = scratch.view("summary");
  const [region] = openmp.regions;
  assert.match(region.function, /^solve/);
  assertNear("its work", region.cpu_s, 0.7, 0.1);
  // On a busy machine the two threads do not overlap, which looks like more imbalance.
  assertNear("its imbalance", region.imbalance_s, 0.28, 0.1);
  assert.ok(openmp.serial_s > 0.06 && openmp.serial_s < 0.6, `${openmp.serial_s} s are serial`);
  if (sum(scratch.view("threads").rows, "runnable_s") < 0.05) assert.equal(limit, "imbalance", finding);
});
