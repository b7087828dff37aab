// Events on this machine's own kernel. tests/guest has those that need counters or tracefs.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";

import { metric, named, total } from "../support/counters.js";
import { HOTLINE, NEEDS_ROOT, assertNear, diagnosis, test, waitFor } from "../support/hotline.js";

const list = (scratch, ...words) => JSON.parse(scratch.hotline(["events", "--format", "json", ...words]).stdout);

for (const [source, needs] of [["bpf", NEEDS_ROOT], ["perf", {}]]) {
  test(`${source}: each event has a column, down to the line, and an exact total`, needs, (scratch) => {
    scratch.record(["--capture", source, "-e", "cpu-clock,Page_Faults", "--", scratch.build("page_toucher")]);
    const rows = scratch.hotspots();
    assertNear("faults in touch_many", rows.touch_many.events["page-faults"], 15000, 1500);
    assertNear("faults in touch_few", rows.touch_few.events["page-faults"], 5000, 700);
    const lines = scratch.view("source", ["--function", "touch_many"]).rows;
    const faulting = lines.find((line) => line.text?.includes("the faulting line"));
    assert.equal(faulting.events["page-faults"], rows.touch_many.events["page-faults"]);

    const faults = total(scratch.view("counters"), "page-faults");
    assertNear("all faults", faults.count, 20150, 150);
    assert.deepEqual([faults.estimated, faults.counted_share], [false, 1]);
    const few = total(scratch.view("counters", ["--function", "touch_few"]), "page-faults");
    assert.deepEqual([few.estimated, few.count], [true, rows.touch_few.events["page-faults"]]);
  });
}

test("an event takes a period and a mode, without privileges too", (scratch) => {
  const program = scratch.build("page_toucher");
  scratch.run([...scratch.unprivileged(), "record", "-o", "r.hotline", "-e", "minor-faults/period=100/u", "--", program]);
  const { touch_many: row } = scratch.hotspots();
  assertNear("samples", row.samples, 150, 5);
  assert.equal(row.events["minor-faults:u"], row.samples * 100);
});

test("a bad event is explained, and costs the others nothing", (scratch) => {
  const typo = scratch.record(["-e", "page-fauts", "--", "true"], { ok: false });
  assert.equal(typo.status, 125);
  assert.match(typo.stderr, /event-unknown[^]*page-faults/);
  assert.ok(!fs.existsSync(scratch.path("r.hotline")));

  const events = "cpu-clock,page-fauts,emulation-faults,minor-faults/period=1000000/";
  scratch.record(["-e", events, "--", scratch.build("shares"), 0.25]);
  const summary = scratch.view("summary");
  assert.match(diagnosis(summary, "event-unknown").fix, /page-faults/);
  const silent = summary.diagnostics.filter(({ code }) => code === "event-silent").map(({ message }) => message);
  assert.match(silent.join("\n"), /emulation-faults was counted, but never occurred/);
  assert.match(silent.join("\n"), /minor-faults occurred only \d+ times/);
  assert.ok(scratch.hotspots().parse.samples > 50);
});

test("the memory analysis shows faults and resident size over time", (scratch) => {
  scratch.record(["-a", "memory", "--", scratch.build("page_toucher"), 3]);
  const counters = scratch.view("counters");
  assert.deepEqual(counters.diagnostics.filter(({ severity }) => severity !== "info"), []);
  assertNear("faults", total(counters, "page-faults").count, 60150, 150);
  const pageSize = Number(scratch.run(["getconf", "PAGESIZE"]).stdout);
  const resident = counters.series.metrics.resident_bytes.filter(Boolean).map((bytes) => bytes / pageSize);
  assert.ok(resident[0] < 45000 && resident.at(-1) > 45000, `pages over time: ${resident}`);
  const seconds = counters.series.time_s[1];
  const faults = counters.series.metrics.page_faults_per_s.reduce((sum, rate) => sum + rate * seconds, 0);
  assertNear("faults over time", faults, 60150, 600);
  assert.ok(metric(counters, "page_fault_rate").value > 0);
});

test("nothing is counted during a pause", async (scratch) => {
  const command = [HOTLINE, "record", "-o", "r.hotline", "-a", "memory", "--", scratch.build("page_toucher"), 3];
  const recorder = scratch.start(command, { stdio: ["pipe", "pipe", "ignore"] });
  await once(recorder.stdout, "data");
  for (const verb of ["pause", "resume"]) {
    await waitFor(verb, () => scratch.hotline(["ctl", verb, "r.hotline"], { ok: false }).status === 0);
    recorder.stdin.write("\n");
    await once(recorder.stdout, "data");
  }
  recorder.stdin.end();
  assert.equal(await recorder.exited, 0);
  assertNear("faults", total(scratch.view("counters"), "page-faults").count, 40150, 150);
});

test("the default analysis has the totals that the kernel keeps anyway", (scratch) => {
  const program = scratch.build("page_toucher");
  scratch.record(["--", "sh", "-c", `${program}; sleep 1; ${program} 2; true`]);
  const counters = scratch.view("counters");
  assertNear("faults", total(counters, "page-faults").count, 60500, 500);
  assert.equal(metric(counters, "cpi").value, null);
  assert.match(metric(counters, "cpi").reason, /uarch|no hardware counters/);
});

test("uarch uses the machine's counters, or says that there are none", (scratch) => {
  scratch.record(["-a", "uarch", "--", scratch.build("instructions")]);
  const counters = scratch.view("counters");
  if (scratch.view("summary").event === "cycles") {
    assertNear("instructions", total(counters, "instructions").count, 4e8, 1.6e8);
    assert.ok(metric(counters, "cpi").value > 0.1);
    return;
  }
  assert.equal(diagnosis(counters, "no-pmu").severity, "warning");
  for (const name of ["cpi", "retiring", "branch_miss_rate"]) {
    assert.equal(metric(counters, name).value, null);
    assert.match(metric(counters, name).reason, /no hardware counters/);
  }
});

test("events are listed and searched, and those that do not work say why", (scratch) => {
  const { rows, analyses } = list(scratch);
  assert.ok(named(rows, "name", "cpu-clock").available);
  assert.ok(rows.every((row) => row.description && row.available === !row.reason));
  assert.deepEqual(analyses.map(({ name }) => name), ["hotspots", "threading", "uarch", "memory"]);
  assert.deepEqual(list(scratch, "SOFTWARE", "major_faults").rows.map(({ name }) => name), ["major-faults"]);
  assert.match(diagnosis(list(scratch, "cpu-clok"), "event-unknown").fix, /cpu-clock/);
  assert.match(scratch.hotline(["events", "fault"]).stdout, /^page-faults +software/m);
});
