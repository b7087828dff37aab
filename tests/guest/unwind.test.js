// The frames that are hard to unwind, on a real aarch64 kernel and C library.
import assert from "node:assert/strict";

import { Guest, succeeded } from "../support/guest.js";
import { PROGRAMS, share, test, through } from "../support/hotline.js";

const CALLERS = {
  in_signal: ["main", "in_signal", "handler", "work"],
  on_alternate_stack: ["main", "on_alternate_stack", "handler", "work"],
  in_vdso: ["main", "in_vdso"],
  realigned: ["main", "realigned", "work"],
  in_thread: ["thread_main", "work"],
};

test("stacks on aarch64", { timeout: 900_000 }, async (scratch, t) => {
  const guest = new Guest(scratch, "arm64");
  const awkward = guest.build("awkward", ["-mbranch-protection=standard"]);
  const env = { ...process.env, GOCACHE: scratch.path("cache"), GOARCH: "arm64", CGO_ENABLED: "0" };
  scratch.run(["go", "build", "-ldflags=-s -w", "-o", "guest/work/payroll", `${PROGRAMS}/managed/payroll.go`], { env });
  const record = (name, command) => `hotline record -F 4000 --capture bpf -o ${name}.hotline -- ${command}`;
  const steps = guest.run({
    kinds: record("kinds", `${awkward} 0.02 ${Object.keys(CALLERS).join(" ")}`),
    fiber: record("fiber", `${awkward} 0.2 in_fiber`),
    jit: record("jit", `${guest.build("jitter")} dump 0.05`),
    go: record("go", "./payroll 0.2"),
  });
  const whole = (name, ...callers) => {
    succeeded(steps[name]);
    return share(scratch.stacks([], `${name}.hotline`), (frames) => frames[0] !== "[truncated]" && through(...callers)(frames));
  };

  for (const [kind, callers] of Object.entries(CALLERS)) {
    await t.test(kind, () => assert.ok(whole("kinds", ...callers) > 0.1));
  }
  await t.test("none of them is cut", () => assert.ok(whole("kinds") > 0.99));
  await t.test("a fiber", () => assert.ok(whole("fiber", "deep", "descend", "work") > 0.4));
  await t.test("compiled code", () => assert.ok(whole("jit", "main", "run_compiled", "first_draft") > 0.2));
  await t.test("Go", () => assert.ok(whole("go") > 0.95 && whole("go", "runtime.goexit", "main.settle", "time.now") > 0));
});
