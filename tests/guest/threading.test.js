// Debian's kernel lacks the tracepoint that newer ones have for a thread's return to its CPU.
import assert from "node:assert/strict";

import { Guest, NEEDS_X86, succeeded } from "../support/guest.js";
import { diagnosis, test } from "../support/hotline.js";
import { assertKinds, blockedIn, truthOf } from "../support/waits.js";

test("threading on Debian's amd64 kernel", { ...NEEDS_X86, timeout: 900_000 }, async (scratch, t) => {
  const guest = new Guest(scratch, "amd64");
  const waiter = guest.build("waiter");
  const called = guest.build("called");
  const record = (name, words) => `hotline record -q -F 100 -o ${name}.hotline ${words}`;
  const steps = guest.run({
    kinds: `ip link set lo up; ${record("kinds", `-a threading -- ${waiter} kinds`)}`,
    deadlock: `mkfifo ready; ${waiter} deadlock >ready & read line <ready; rm ready; ${record("deadlock", "-a threading -d 1 --system")}; kill $!`,
    calls: record("calls", `--count-calls decode_header -- ${called} family`),
    quota: `echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/tight; echo 20000 >/sys/fs/cgroup/tight/cpu.max
      ${waiter} ping-pong 1000000000 & echo $! >/sys/fs/cgroup/tight/cgroup.procs; ${record("quota", "-a threading -d 2 --pid $!")}; kill $!`,
  });
  const view = (name, result) => (succeeded(steps[result]), scratch.view(name, ["--limit", 0], `${result}.hotline`));

  await t.test("waits have their kinds, stacks and wakers", () => {
    const reply = view("waits", "kinds");
    assert.ok(!reply.diagnostics.some((each) => each.code === "capture-fallback"), JSON.stringify(reply.diagnostics));
    assertKinds(reply.rows, truthOf(steps.kinds.stdout), 0.05);
  });
  await t.test("a deadlock is found among all processes", () => {
    const reply = view("waits", "deadlock");
    assert.match(diagnosis(reply, "deadlock").message, /price_lock/);
    assert.equal(blockedIn(reply.rows, "cross_locks").length, 2);
  });
  await t.test("calls are counted", () => {
    assert.equal(view("hotspots", "calls").rows.find((row) => row.function === "decode_header").calls, 3000);
  });
  await t.test("a CPU quota is named as the limit", () => {
    const { limit, finding } = view("summary", "quota");
    assert.equal(limit, "throttling", finding);
  });
});

test("threading on aarch64", { timeout: 900_000 }, (scratch) => {
  const guest = new Guest(scratch, "arm64");
  const steps = guest.run({
    kinds: `ip link set lo up; hotline record -q -F 100 -o r.hotline -a threading --count-calls hold -- ${guest.build("waiter")} kinds`,
  });
  assertKinds(scratch.view("waits", ["--limit", 0]).rows, truthOf(succeeded(steps.kinds).stdout), 0.05);
  assert.equal(scratch.hotspots().hold.calls, 11);
});
