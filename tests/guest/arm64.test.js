// The cross-built agent on aarch64, with hardware counters. QEMU counts one cycle and one nanosecond
// for each instruction, so every answer is known. The results are read by this machine's build.
import assert from "node:assert/strict";

import { metric, named, total } from "../support/counters.js";
import { Guest, succeeded } from "../support/guest.js";
import { assertNear, diagnosis, share, test, through } from "../support/hotline.js";

test("aarch64 with an emulated PMU", { timeout: 900_000 }, async (scratch, t) => {
  const guest = new Guest(scratch, "arm64");
  guest.addLibrary("libpfm.so.4");
  const program = guest.build("instructions", ["-mbranch-protection=standard"]);
  const copiesOfCycles = [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `armv8_pmuv3/event=0x11,name=copy${n}/`);
  const steps = guest.run({
    bpf: `hotline record -o bpf.hotline --capture bpf -- ${program}`,
    perf: `sysctl -q kernel.perf_event_paranoid=2; as_nobody hotline record -o perf.hotline -- ${program}`,
    uarch: `hotline record -o uarch.hotline -a uarch -- ${program}`,
    // With several counters, QEMU's counts are exact but its interrupts are not: one may come only at
    // the next 4 ms tick, and those of CPU-wide events may cease. Hence a 5 ms period, per task.
    sampled: `hotline record -o sampled.hotline --capture perf -F 200 -a uarch -- ${program}`,
    bpfShared: `hotline record -o bpfShared.hotline --capture bpf -F 200 -e cycles,${copiesOfCycles} -- ${program}`,
    perfShared: `hotline record -o perfShared.hotline --capture perf -F 200 -e cycles,${copiesOfCycles} -- ${program}`,
    vendor: `hotline record -o vendor.hotline -e cycles,INST_RETIRED,cache-misses,STALL_SLOT_BACKEND:u -- ${program}`,
    foreign: "! hotline record -e MEM_LOAD_RETIRED.L2_MISS -- true",
    doctor: "mount -t tracefs none /sys/kernel/tracing; hotline doctor --format json",
    events: "hotline events --format json",
    report: "hotline report bpf.hotline --view hotspots --format json",
  });
  const view = (name, step, filters = []) => succeeded(steps[step]) && scratch.view(name, filters, `${step}.hotline`);

  for (const source of ["bpf", "perf"]) {
    await t.test(`${source}: cycles give the known split, whole stacks and the target's own seconds`, () => {
      const summary = view("summary", source);
      assert.deepEqual([summary.event, summary.capture], ["cycles", source]);
      const seconds = Number(steps[source].stdout);
      assertNear("CPU seconds", summary.cpu_s, seconds, 0.05 * seconds);
      assert.ok(summary.complete_stacks > 0.99, `${summary.complete_stacks} of the stacks are whole`);
      const stacks = scratch.stacks([], `${source}.hotline`);
      assertNear("three_parts", share(stacks, through("_start", "main", "both", "three_parts")), 0.75, 0.04);
      assertNear("one_part", share(stacks, through("_start", "main", "both", "one_part")), 0.25, 0.04);
    });
  }

  await t.test("uarch gives instructions and CPI, and says why the rest is absent", () => {
    const counters = view("counters", "uarch");
    assertNear("instructions", total(counters, "instructions").count, 4.1e8, 0.15e8);
    assertNear("CPI", metric(counters, "cpi").value, 1, 0.02);
    assertNear("frequency", metric(counters, "frequency").value, 1e9, 0.05e9);
    assert.equal(metric(counters, "branch_miss_rate").value, null);
    assert.match(metric(counters, "branch_miss_rate").reason, /could not count branch/);
    assert.match(metric(counters, "retiring").reason, /no top-down formula/);
  });

  await t.test("uarch gives CPI over time and for each function", () => {
    const counters = view("counters", "sampled", ["--buckets", 2]);
    const { samples, period, count } = total(counters, "instructions");
    assertNear("samples of instructions", samples, count / period, 3);
    for (const half of [0, 1]) assertNear(`CPI in half ${half}`, counters.series.metrics.cpi[half], 1, 0.1);
    const row = named(counters.functions, "function", "three_parts");
    assertNear("its instructions", row.events.instructions, 3e8, 0.3e8);
    assertNear("its CPI", row.metrics.cpi, 1, 0.12);
  });

  for (const source of ["bpf", "perf"]) {
    await t.test(`${source}: nine events on seven counters take turns, and are scaled`, () => {
      const counters = view("counters", `${source}Shared`);
      diagnosis(counters, "event-multiplexed");
      const copies = counters.rows.filter(({ event }) => event.startsWith("copy"));
      assert.equal(copies.length, 8);
      for (const { event, count, counted_share: counted } of copies) {
        assertNear(`${event}'s share of the time`, counted, 0.75, 0.2);
        assertNear(event, count, 4.1e8, 0.6e8);
      }
    });
  }

  await t.test("the vendor's names work, and those that cannot say why", () => {
    const counters = view("counters", "vendor");
    assertNear("instructions", total(counters, "inst_retired").count, 4.1e8, 0.15e8);
    const refused = counters.diagnostics.filter(({ code }) => code === "event-unsupported");
    assert.match(refused.map(({ message }) => message).join("\n"), /cannot count cache-misses[^]*another CPU/);
    assert.match(succeeded(steps.foreign).stderr, /another CPU \(intel[^]*nearest equivalent/);
    const { rows } = JSON.parse(succeeded(steps.events).stdout);
    assert.ok(named(rows, "name", "cycles").available && !named(rows, "name", "cache-misses").available);
    assert.equal(named(rows, "name", "L2D_CACHE_REFILL").kind, "vendor");
  });

  await t.test("the doctor finds every ability working", () => {
    const { rows } = JSON.parse(succeeded(steps.doctor).stdout);
    assert.equal(rows.length, 7);
    assert.deepEqual(rows.filter(({ status }) => status !== "ok"), []);
  });

  await t.test("both architectures read a result alike, and this one disassembles the other's", () => {
    assert.deepEqual(JSON.parse(succeeded(steps.report).stdout).rows, view("hotspots", "bpf").rows);
    const { rows } = view("asm", "bpf", ["--function", "three_parts"]);
    assert.match(rows.reduce((a, b) => (b.self_s > a.self_s ? b : a)).text, /subs|b\.ne/);
  });
});
