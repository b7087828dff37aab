// Debian's own kernel, where the tests may also change what they must leave alone on a real machine:
// sysctls, CPUs, cgroups and the container engines' folders.
import assert from "node:assert/strict";

import { named, total } from "../support/counters.js";
import { Guest, NEEDS_X86, succeeded } from "../support/guest.js";
import { assertNear, diagnosis, share, test, through } from "../support/hotline.js";

const id = (digit) => digit.repeat(64);

// Each container runs the same program under its own name.
const CONTAINERS = `
  start() { mkdir -p /sys/fs/cgroup/$1; cp shares $2; sh -c "echo 0 >/sys/fs/cgroup/$1/cgroup.procs; exec ./$2 1000" & echo $! >>pids; }
  put() { mkdir -p $(dirname $1); echo "$2" >$1; }
  start system.slice/docker-${id("a")}.scope in_docker
  start machine.slice/libpod-${id("b")}.scope/container in_podman
  start machine.slice/libpod-conmon-${id("b")}.scope monitor
  start kubepods/pod1/${id("c")} in_pod
  put /var/lib/docker/containers/${id("a")}/config.v2.json '{"ID": "${id("a")}", "Name": "/web"}'
  put /var/lib/docker/containers/${id("d")}/config.v2.json '{"ID": "${id("d")}", "Name": "/ended"}'
  put /var/lib/containers/storage/vfs-containers/containers.json '[{"id": "${id("b")}", "names": ["db"]}]'
  put /run/containerd/io.containerd.runtime.v2.task/k8s.io/${id("c")}/config.json \\
    '{"annotations": {"io.kubernetes.cri.sandbox-name": "shop", "io.kubernetes.cri.container-name": "cart"}}'
  mkdir /v1; mount -t cgroup -o cpu,cpuacct none /v1; mkdir /v1/jobs; head -1 pids >/v1/jobs/cgroup.procs
  echo 20000 >/v1/jobs/cpu.cfs_quota_us`;
const TARGETS = {
  docker: ["--container web", "in_docker"],
  podman: ["--container db", "in_podman"],
  pod: ["--container shop/cart", "in_pod"],
  prefix: ["--container containerd://CCCC", "in_pod"],
  unit: ["--cgroup system", "in_docker"],
  v1: ["--cgroup 1:cpu,cpuacct:/jobs", "in_docker"],
};

test("Debian's amd64 kernel", { ...NEEDS_X86, timeout: 900_000 }, async (scratch, t) => {
  const guest = new Guest(scratch, "amd64");
  const program = guest.build("shares");
  const record = (name, words) => `hotline record -q -F 250 -o ${name}.hotline ${words}`;
  const steps = guest.run({
    bpf: record("bpf", `--capture bpf -- ${program} 2`),
    paranoid: "as_nobody hotline record -- true",
    doctor: "as_nobody hotline doctor --format json",
    perf: `sysctl -q kernel.perf_event_paranoid=2; as_nobody ${record("perf", `-- ${program} 2`)}`,
    yama: `sysctl -q kernel.yama.ptrace_scope=1
      as_nobody sh -c 'sleep 100 & ${record("yama", "--pid $! -d 1")}; kill $!'`,
    tracepoint: `mount -t tracefs none /sys/kernel/tracing
      ${record("tracepoint", "-e sched:sched_process_fork -- sh -c 'for i in 1 2 3; do /bin/true & wait; done'")}`,
    containers: CONTAINERS,
    system: record("system", "--system -d 1.5"),
    ...Object.fromEntries(Object.entries(TARGETS).map(([name, [words]]) => [name, record(name, `--capture perf ${words} -d 0.5`)])),
    ended: "hotline record --container ended",
    offline: `kill $(cat pids); echo 0 >/sys/devices/system/cpu/cpu1/online; sysctl -q kernel.perf_event_max_sample_rate=200
      ${record("offline", `--capture perf -- ${program} 0.5`)}`,
    nested: "sysctl -q kernel.perf_event_paranoid=3; unshare -r hotline record -- true",
    lockdown: `mount -t securityfs none /sys/kernel/security; echo confidentiality >/sys/kernel/security/lockdown
      ${record("lockdown", `-- ${program} 0.25`)}`,
  });
  const view = (name, step) => succeeded(steps[step]) && scratch.view(name, [], `${step}.hotline`);
  const stacksOf = (step) => succeeded(steps[step]) && scratch.stacks([], `${step}.hotline`);

  for (const source of ["bpf", "perf"]) {
    await t.test(`${source}: whole stacks on the known split`, () => {
      const summary = view("summary", source);
      assert.equal(summary.capture, source);
      assert.ok(summary.complete_stacks > 0.97, `${summary.complete_stacks} of the stacks are whole`);
      assertNear("parse", share(stacksOf(source), through("_start", "main", "load", "parse")), 0.6, 0.15);
    });
  }

  await t.test("paranoid level 3 is named, with its fix", () => {
    assert.equal(steps.paranoid.status, 125);
    assert.match(steps.paranoid.stderr, /no-permission[^]*perf_event_paranoid is 3[^]*perf_event_paranoid=2/);
    assert.equal(steps.doctor.status, 1);
    assert.match(named(JSON.parse(steps.doctor.stdout).rows, "name", "perf").detail, /perf_event_paranoid is 3/);
  });

  await t.test("so are the ptrace scope, a user namespace and lockdown", () => {
    assert.match(diagnosis(view("summary", "yama"), "no-permission").message, /ptrace_scope is 1/);
    assert.match(steps.nested.stderr, /root in a user namespace does not count/);
    const summary = view("summary", "lockdown");
    assert.match(diagnosis(summary, "capture-fallback").message, /locked down/);
    assert.ok(summary.samples > 0);
  });

  await t.test("a tracepoint is sampled and counted", () => {
    const { count, samples } = total(view("counters", "tracepoint"), "sched:sched_process_fork");
    assert.deepEqual([count, samples], [3, 3]);
  });

  await t.test("--system sees every process", () => {
    succeeded(steps.containers);
    const seen = new Set(stacksOf("system").map(({ process }) => process));
    for (const name of ["in_docker", "in_podman", "monitor", "in_pod"]) assert.ok(seen.has(name), `${name}: ${[...seen]}`);
  });

  await t.test("containers and cgroups are found by what people call them", () => {
    for (const [step, [words, wanted]] of Object.entries(TARGETS))
      assert.deepEqual([...new Set(view("threads", step).rows.map(({ name }) => name))], [wanted], words);
    assertNear("CPUs under the quota", view("summary", "v1").usable_cpus, 0.2, 0.001);
    assert.match(steps.ended.stderr, /target-not-found[^]*is not running/);
  });

  await t.test("an offline CPU and a low limit on the rate cost no time", () => {
    const summary = view("summary", "offline");
    assert.match(diagnosis(summary, "throttled").message, /perf_event_max_sample_rate of 200/);
    assert.equal(summary.platform.logical_cpus, 1);
    assert.ok(summary.samples > 20);
  });
});
