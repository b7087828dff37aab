// What every end-to-end test needs: a scratch folder, the product, and programs to profile.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import nodeTest from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export { sleep };
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const PROGRAMS = path.join(ROOT, "tests/programs");
export const HOTLINE = process.env.HOTLINE ?? path.join(ROOT, "build/hotline");
export const AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
export const NEEDS_ROOT = { skip: process.getuid() !== 0 && "needs root" };

/** A folder to work in. It ends the processes that were started from it when it is removed. */
export class Scratch {
  #started = [];

  constructor() {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "hotline-test-"));
    fs.chmodSync(this.folder, 0o777);
  }

  async remove() {
    for (const child of this.#started) {
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {
        // The whole group has ended already.
      }
      await child.exited;
    }
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  path(...names) {
    return path.resolve(this.folder, ...names);
  }

  /** Runs a command to its end, and fails unless it exits 0 or `ok` is false. */
  run(command, { ok = true, ...options } = {}) {
    const [file, ...words] = command.map(String);
    const defaults = { cwd: this.folder, encoding: "utf8", timeout: 120_000, maxBuffer: 1 << 30 };
    const done = spawnSync(file, words, { ...defaults, ...options });
    assert.ifError(done.error);
    if (ok) assert.equal(done.status, 0, `${command.join(" ")}: ${done.signal ?? ""} ${done.stderr}`);
    return done;
  }

  /** Starts a command in a process group of its own. `exited` gives its status or signal. */
  start(command, options = {}) {
    const [file, ...words] = command.map(String);
    const child = spawn(file, words, { cwd: this.folder, detached: true, stdio: "ignore", ...options });
    child.exited = once(child, "exit").then(([status, signal]) => status ?? signal);
    this.#started.push(child);
    return child;
  }

  /** Compiles tests/programs/NAME.c as programs ship: optimised, with no frame pointers. */
  build(name, flags = [], output = name) {
    const source = path.join(PROGRAMS, `${name}.c`);
    this.run(["gcc", "-D_GNU_SOURCE", "-O2", "-g", "-fomit-frame-pointer", "-pthread", source, "-o", output, ...flags]);
    return `./${output}`;
  }

  hotline(words, options) {
    return this.run([HOTLINE, ...words], options);
  }

  /** The words that run Hotline without privileges, from a copy that such a user can reach. */
  unprivileged() {
    if (!fs.existsSync(this.path("hotline"))) fs.copyFileSync(HOTLINE, this.path("hotline"));
    return [...(process.getuid() === 0 ? AS_NOBODY : []), "./hotline"];
  }

  record(words, { output = "r.hotline", ...options } = {}) {
    return this.hotline(["record", "-o", output, ...words], options);
  }

  view(name, filters = [], result = "r.hotline") {
    return JSON.parse(this.hotline(["report", result, "--view", name, "--format", "json", ...filters]).stdout);
  }

  /** The hotspot rows by function name. */
  hotspots(filters = [], result = "r.hotline") {
    const { rows } = this.view("hotspots", ["--limit", 0, ...filters], result);
    return Object.fromEntries(rows.reverse().map((row) => [row.function, row]));
  }

  /** Folded stacks, as { process, frames, count } with the root frame first. */
  stacks(filters = [], result = "r.hotline") {
    const { stdout } = this.hotline(["export", result, "--format", "folded", ...filters]);
    return stdout.split("\n").filter(Boolean).map((line) => {
      const space = line.lastIndexOf(" ");
      const [process, ...frames] = line.slice(0, space).split(";");
      return { process, frames, count: Number(line.slice(space + 1)) };
    });
  }
}

/** node's test(), whose body gets a Scratch and the test's context. */
export function test(name, ...rest) {
  const body = rest.pop();
  return nodeTest(name, { timeout: 180_000, ...rest[0] }, async (context) => {
    const scratch = new Scratch();
    try {
      await body(scratch, context);
    } finally {
      await scratch.remove();
    }
  });
}

export async function waitFor(what, condition, seconds = 30) {
  for (const deadline = Date.now() + seconds * 1000; ; await sleep(25)) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `no ${what} within ${seconds} s`);
  }
}

export function assertNear(name, value, wanted, slack) {
  assert.ok(Math.abs(value - wanted) <= slack, `${name} is ${value}, wanted ${wanted} ± ${slack}`);
}

/** The reply's diagnosis with this code, which must be there with a message and a fix. */
export function diagnosis(reply, code) {
  const found = reply.diagnostics.find((each) => each.code === code);
  assert.ok(found, `no ${code} among ${JSON.stringify(reply.diagnostics)}`);
  assert.ok(found.message && found.fix, `${code} lacks a message or a fix`);
  return found;
}

/** The share of the samples whose frames satisfy `holds`. */
export function share(stacks, holds) {
  const sum = (some) => some.reduce((total, stack) => total + stack.count, 0);
  assert.ok(sum(stacks) > 0, "no samples");
  return sum(stacks.filter((stack) => holds(stack.frames, stack))) / sum(stacks);
}

/** Tells whether frames pass through these functions, in this order. */
export function through(...names) {
  return (frames) => frames.reduce((found, frame) => found + (frame === names[found]), 0) >= names.length;
}

/** Registers the test once for each capture source, which its body gets as record options. */
export function testOnBothSources(name, body) {
  test(`${name} (bpf)`, NEEDS_ROOT, (scratch) => body(scratch, ["--capture", "bpf"]));
  test(`${name} (perf)`, (scratch) => body(scratch, ["--capture", "perf"]));
}
