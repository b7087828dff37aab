// Reads what tests/programs/waiter.c measured, and holds the waits view to it.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";

import { assertNear, waitFor } from "./hotline.js";

export const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

export async function startBlocked(scratch, mode) {
  const target = scratch.start([scratch.build("waiter"), mode], { stdio: ["ignore", "pipe", "ignore"] });
  await once(target.stdout, "data");
  const tasks = `/proc/${target.pid}/task`;
  const asleep = (tid) => / S /.test(fs.readFileSync(`${tasks}/${tid}/stat`, "utf8"));
  await waitFor("blocked threads", () => fs.readdirSync(tasks).every(asleep));
  return target;
}

export function truthOf(stdout) {
  return Object.fromEntries([...stdout.matchAll(/^(\w+) ([\d.]+)\r?$/gm)].map(([, name, seconds]) => [name, Number(seconds)]));
}

/** The rows of one function, without the time that it was preempted. */
export function blockedIn(rows, name) {
  return rows.filter((row) => row.function === name && row.kind !== "preempted");
}

/** By function of `waiter kinds`: the kind, the object, and whether a thread of the target wakes it. */
const KINDS = {
  on_mutex: ["mutex", /^stock_lock$/, true],
  on_heap_mutex: ["mutex", /^0x[0-9a-f]+ \(on_heap_mutex\)$/, true],
  on_rwlock: ["rwlock", /^index_lock$/, true],
  on_condition: ["condition", /^order_ready$/, true],
  on_semaphore: ["semaphore", /^free_slots$/, true],
  on_barrier: ["barrier", /^day_end$/, true],
  on_pipe: ["io", /^pipe:\[\d+\]$/, true],
  on_poll: ["poll", /^$/, true],
  on_socket: ["socket", /^tcp 127\.0\.0\.1:\d+ -> 127\.0\.0\.1:\d+$/],
  on_file_lock: ["file-lock", /guarded\.txt$/, true],
  on_join: ["join", /^thread \d+$/],
  on_sleep: ["sleep", /^$/, false],
};

export function assertKinds(rows, truth, slack) {
  for (const [name, [kind, object, isWoken]] of Object.entries(KINDS)) {
    const [row] = blockedIn(rows, name);
    assert.equal(row?.kind, kind, name);
    assert.match(row.object, object);
    assert.ok(row.wait_s > 0.055, `${name} waited ${row.wait_s}`);
    assertNear(name, row.wait_s, truth[name], slack + sum(rows.filter((each) => each.kind === "preempted"), "wait_s"));
    assert.equal(row.stacks[0].frames.at(-1).function, "_start");
    const wakers = row.stacks.filter((stack) => stack.waker?.frames.some((frame) => frame.function === "release_each"));
    if (isWoken !== undefined) assert.equal(wakers.length > 0, isWoken, `the waker of ${name}`);
  }
}
