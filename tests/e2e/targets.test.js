// Targets that are a set of processes, which may change while they are recorded.
import assert from "node:assert/strict";
import { withCgroup } from "../support/cgroup.js";
import { HOTLINE, NEEDS_ROOT, assertNear, test, testOnBothSources, waitFor } from "../support/hotline.js";
import { ctl, secondsIn, startActs, startRecorder, touch } from "../support/recorder.js";

const sampled = (scratch, name) => waitFor(`samples in ${name}`, () => secondsIn(scratch, name) > 0.05);

testOnBothSources("--name takes processes that start later, and no others", async (scratch, source) => {
  const name = `named${process.pid}`;
  await startActs(scratch, ["early=60"], name);
  await startActs(scratch, ["churn=60"]);
  await startRecorder(scratch, [...source, "--name", name]);
  await startActs(scratch, ["late=60"], name);
  await sampled(scratch, "late");
  await sampled(scratch, "early");
  assert.deepEqual([...new Set(scratch.stacks().map(({ process }) => process))], [name]);
});

test("--cgroup follows processes that join and leave", NEEDS_ROOT, (scratch, context) =>
  withCgroup(`hotline-test-${process.pid}`, context, async (folder, move) => {
    const leaver = await startActs(scratch, ["await=left", "early=60"]);
    const joiner = await startActs(scratch, ["late=60"]);
    move(leaver.pid, true);
    await startRecorder(scratch, ["--cgroup", folder]);
    move(leaver.pid, false);
    move(joiner.pid, true);
    await sampled(scratch, "late");
    touch(scratch, "left");
    const before = secondsIn(scratch, "late");
    await waitFor("more samples", () => secondsIn(scratch, "late") > before + 0.3);
    assert.equal(secondsIn(scratch, "early"), 0);
  }));

test("--container finds a container by the start of its id", NEEDS_ROOT, (scratch, context) => {
  const id = process.pid.toString(16).padEnd(64, "c0ffee");
  return withCgroup(`docker-${id}.scope`, context, async (_, move) => {
    move((await startActs(scratch, ["late=60"])).pid, true);
    await startActs(scratch, ["early=60"]);
    await startRecorder(scratch, ["--container", id.slice(0, 12)]);
    await sampled(scratch, "late");
    ctl(scratch, "stop");
    assert.equal(secondsIn(scratch, "early"), 0);
  });
});

for (const source of ["bpf", "perf"]) {
  test(`--system takes all of its own pid namespace, and nothing outside (${source})`, NEEDS_ROOT, async (scratch) => {
    await startActs(scratch, ["churn=60"], "outsider");
    const job = `${scratch.build("acts")} touch=up await=go early=0.3 & earlier=$!; ./acts await=up
      ${HOTLINE} record -q --capture ${source} --notify-fd 3 -o r.hotline --system 3>started & recorder=$!
      until [ -s started ]; do sleep 0.02; done
      ./acts touch=go late=0.3; wait $earlier; kill $recorder; wait $recorder`;
    scratch.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", job]);
    assertNear("early", secondsIn(scratch, "early"), 0.3, 0.1);
    assertNear("late", secondsIn(scratch, "late"), 0.3, 0.1);
    assert.ok(scratch.stacks().every(({ process }) => process !== "outsider"));
  });
}
