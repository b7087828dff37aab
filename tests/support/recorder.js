// A recording that runs in the background while a test acts on it.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { HOTLINE, waitFor } from "./hotline.js";

/** Starts `hotline record -o r.hotline WORDS`, and returns the process once it samples. */
export async function startRecorder(scratch, words, { output = "r.hotline", hotline = [HOTLINE] } = {}) {
  const recorder = scratch.start([...hotline, "record", "--notify-fd", 3, "-o", output, ...words], {
    stdio: ["ignore", "ignore", "ignore", "pipe"],
  });
  const [line] = await once(recorder.stdio[3], "data");
  assert.equal(JSON.parse(line).started, true, String(line));
  return recorder;
}

/** Starts tests/programs/acts.c, and returns the process once it runs that program. */
export async function startActs(scratch, acts, name = "acts") {
  if (!fs.existsSync(scratch.path(name))) scratch.build("acts", [], name);
  const ready = `ready-${Math.random()}`;
  const target = scratch.start([`./${name}`, `touch=${ready}`, ...acts]);
  await awaitFile(scratch, ready);
  return target;
}

export function awaitFile(scratch, name) {
  return waitFor(name, () => fs.existsSync(scratch.path(name)));
}

/** Lets a target that has an `await=NAME` act go on. */
export function touch(scratch, name) {
  fs.writeFileSync(scratch.path(name), "");
}

export function ctl(scratch, verb, ...words) {
  return JSON.parse(scratch.hotline(["ctl", "--format", "json", verb, "r.hotline", ...words]).stdout);
}

export function buildPlugin(scratch, body) {
  return scratch.build("plugin", ["-shared", "-fPIC", `-DBODY=${body}`], `lib${body}.so`);
}

/** The CPU seconds of all samples in or below a function. */
export function secondsIn(scratch, name, result = "r.hotline") {
  return scratch.hotspots([], result)[name]?.total_s ?? 0;
}

/** Starts a process whose ten threads sleep in take_nap, and returns it once they do. */
export async function startNappers(scratch) {
  const target = await startActs(scratch, ["nap=100"]);
  const tasks = `/proc/${target.pid}/task`;
  const asleep = (tid) => / S /.test(fs.readFileSync(`${tasks}/${tid}/stat`, "utf8"));
  await waitFor("sleeping threads", () => fs.readdirSync(tasks).filter(asleep).length > 10);
  return target;
}
