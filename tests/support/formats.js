// Inputs for the importers, with answers that are known beforehand.
import fs from "node:fs";

/** Numbers from 0 up to 1, the same for the same seed. */
export function seeded(seed) {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Writes the file and imports it as NAME.hotline. */
export function importText(scratch, name, content, options) {
  fs.writeFileSync(scratch.path(`${name}.in`), content);
  return scratch.hotline(["import", `${name}.in`, "-q", "-o", `${name}.hotline`], options);
}

export function foldedLines(scratch, result, filters = []) {
  return scratch.hotline(["export", result, ...filters]).stdout.split("\n").filter(Boolean);
}

function numbers(size, values) {
  const wide = Buffer.from(BigInt64Array.from(values, BigInt).buffer);
  return Buffer.concat(values.map((_, index) => wide.subarray(8 * index, 8 * index + size)));
}

const u16 = (...values) => numbers(2, values);
const u32 = (...values) => numbers(4, values);
const u64 = (...values) => numbers(8, values);
const padded = (text) => Buffer.concat([Buffer.from(text)], (text.length + 8) & ~7);

function record(type, misc, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([u32(type), u16(misc, body.length + 8), body]);
}

const USER_MODE = 2;
const CONTEXT_USER = -512;
const IP_TID_TIME_CALLCHAIN = 0x27;
const SAMPLE_ID_ALL = 1 << 18;

/** The records of a perf.data in its pipe form, with one event, every 1000: cycles, or the type and config given. */
export const perfData = {
  start: (architecture, type = 0, config = 0) => [
    Buffer.from("PERFILE2"),
    u64(16),
    record(64, 0, u32(type, 64), u64(config, 1000, IP_TID_TIME_CALLCHAIN, 0, SAMPLE_ID_ALL, 0, 0)),
    record(80, 0, u64(6), u32(padded(architecture).length), padded(architecture), u32(0)),
  ],
  secondEvent: (config) => record(64, 0, u32(0, 64), u64(config, 1000, IP_TID_TIME_CALLCHAIN, 0, SAMPLE_ID_ALL, 0, 0)),
  name: (time, pid, name) => record(3, 0, u32(pid, pid), padded(name), u32(pid, pid), u64(time)),
  map: (time, pid, start, path) => record(1, USER_MODE, u32(pid, pid), u64(start, 0x1000, 0), padded(path), u32(pid, pid), u64(time)),
  sample: (time, pid, chain) => record(9, USER_MODE, u64(chain[0]), u32(pid, pid), u64(time, chain.length + 1, CONTEXT_USER, ...chain)),
  lost: (count) => record(2, 0, u64(0, count, 0, 0)),
  round: () => record(68, 0),
};
