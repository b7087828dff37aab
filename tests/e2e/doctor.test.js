import assert from "node:assert/strict";
import fs from "node:fs";

import { named } from "../support/counters.js";
import { HOTLINE, NEEDS_ROOT, test } from "../support/hotline.js";
import { awaitFile, startActs } from "../support/recorder.js";

function examine(scratch, hotline, words = [], options = {}) {
  const { stdout, status } = scratch.run([...hotline, "doctor", "--format", "json", ...words], { ok: false, ...options });
  const report = JSON.parse(stdout);
  assert.equal(status, report.ok ? 0 : 1);
  for (const row of report.rows) assert.equal(Boolean(row.fix), row.status !== "ok", JSON.stringify(row));
  return { ok: report.ok, check: (name) => named(report.rows, "name", name) };
}

test("as root, every ability works, and the bundle holds no secret", NEEDS_ROOT, (scratch) => {
  const secret = "secret-7f3a91";
  const env = { ...process.env, HOTLINE_TOKEN: secret, DEBUGINFOD_URLS: `file:///${secret}`, HOTLINE_LOG: "trace" };
  const target = scratch.start([scratch.build("shares"), 100, secret], { env });
  const { ok, check } = examine(scratch, [HOTLINE], ["--pid", target.pid, "--bundle", "b.tgz"], { env });
  assert.ok(ok);
  for (const name of ["bpf", "perf", "kernel-symbols", "waits", "call-counts", "access", "symbols", "lines"])
    assert.equal(check(name).status, "ok", JSON.stringify(check(name)));
  assert.match(check("lines").detail, /shares/);
  assert.match(check("runtime").detail, /native/);

  assert.match(scratch.run(["tar", "-tzf", "b.tgz"]).stdout, /report.json[^]*platform.txt[^]*bpf.log/);
  const everything = scratch.run(["tar", "-xzOf", "b.tgz"]).stdout;
  assert.match(everything, /perf_event_paranoid/);
  assert.ok(!everything.includes(secret) && !everything.includes("the hottest line"));
  assert.equal(fs.statSync(scratch.path("b.tgz")).mode & 0o777, 0o600);
  assert.match(scratch.hotline(["doctor", "--bundle", "b.tgz"], { ok: false }).stderr, /cannot create b.tgz/);
});

test("without privileges, what fails names its cause", NEEDS_ROOT, (scratch) => {
  const target = scratch.start(["sleep", 100]);
  const { ok, check } = examine(scratch, scratch.unprivileged(), ["--pid", target.pid]);
  assert.equal(ok, false);
  assert.equal(check("bpf").status, "failed");
  assert.match(check("bpf").detail, /CAP_BPF|CAP_PERFMON/);
  assert.match(check("access").detail, /another user, root|perf_event_paranoid is [34]/);
});

test("a seccomp filter is told apart from the paranoid level", NEEDS_ROOT, (scratch) => {
  const forbid = scratch.build("forbid_call");
  const blind = examine(scratch, [forbid, "perf", HOTLINE]);
  assert.equal(blind.ok, false);
  assert.match(blind.check("perf").detail, /seccomp filter blocks the perf_event_open/);
  const { stderr } = scratch.run([forbid, "bpf", HOTLINE, "record", "--capture", "bpf", "--", "true"], { ok: false });
  assert.match(stderr, /seccomp filter blocks the bpf/);
});

test("a library that an idle process has only loaded is checked too", async (scratch) => {
  const plugin = scratch.build("plugin", ["-shared", "-fPIC", "-s", "-DBODY=body"], "libunused.so");
  const target = await startActs(scratch, [`keep=${plugin}`, "touch=loaded", "nap=100"]);
  await awaitFile(scratch, "loaded");
  const { check } = examine(scratch, [HOTLINE], ["--pid", target.pid]);
  for (const name of ["symbols", "lines"]) assert.match(check(name).detail, /missing for [^;]*libunused.*found for .*acts/);
});

test("a stripped program is found to lack symbols and lines", (scratch) => {
  const target = scratch.start([scratch.build("shares", ["-s"]), 100]);
  const { check } = examine(scratch, [HOTLINE], ["--pid", target.pid]);
  assert.match(check("symbols").detail, /missing for [^;]*shares/);
  assert.match(check("lines").detail, /missing for [^;]*shares/);
});
