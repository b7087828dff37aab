// Helpers for tests of names, lines and sources.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { HOTLINE, PROGRAMS } from "./hotline.js";

const LOOKUP = path.join(path.dirname(HOTLINE), "tests/symbols/lookup");
export const SOURCES = path.join(PROGRAMS, "symbols");

/** Copies layered.c to a folder of the scratch, and compiles it there. */
export function buildLayered(scratch, flags = ["-g"], { compiler = "gcc", folder = ".", output = "layered" } = {}) {
  fs.mkdirSync(scratch.path(folder), { recursive: true });
  fs.copyFileSync(path.join(SOURCES, "layered.c"), scratch.path(folder, "layered.c"));
  scratch.run([compiler, "-O2", `-I${SOURCES}`, "layered.c", "-o", scratch.path(output), ...flags], { cwd: scratch.path(folder) });
  return `./${output}`;
}

/** The number of the line that ends in a comment with these words. */
export function markedLine(name, mark) {
  const index = fs.readFileSync(path.join(SOURCES, name), "utf8").split("\n").findIndex((line) => line.endsWith(` ${mark}`));
  assert.ok(index >= 0, `${name} has no line marked "${mark}"`);
  return index + 1;
}

export const hottest = (rows, field = "self") => rows.reduce((best, row) => (row[field] > best[field] ? row : best));
export const topFunction = (scratch, result) => scratch.view("hotspots", [], result).rows[0].function;

/** Checks all that a recording of layered.c should know: names, the inline chain, lines and text. */
export function assertLayered(scratch, result = "r.hotline") {
  const inner = scratch.view("source", ["--function", "mix"], result);
  assert.ok(inner.rows.length, JSON.stringify(inner.diagnostics));
  assert.equal(hottest(inner.rows).line, markedLine("layered.c", "the hottest line"));
  assert.match(hottest(inner.rows).text, /the hottest line/);
  const outer = scratch.view("source", ["--function", "digest"], result);
  assert.equal(hottest(outer.rows, "total").line, markedLine("layered.c", "the inlined call"));
  return inner;
}

/** Our chains, innermost first, for addresses given as numbers. */
export function lookUp(scratch, file, addresses) {
  const input = addresses.map((address) => `0x${address.toString(16)}\n`).join("");
  return scratch.run([LOOKUP, file], { input }).stdout.trim().split("\n").map((line) => JSON.parse(line));
}

/** The sized functions in the symbol table of a file, as { start, size, name }. */
export function functionsOf(scratch, file) {
  const { stdout } = scratch.run(["llvm-nm", "--defined-only", "--print-size", file]);
  return [...stdout.matchAll(/^(\w+) (\w+) [tTwW] (.+)$/gm)]
    .map(([, start, size, name]) => ({ start: parseInt(start, 16), size: parseInt(size, 16), name }))
    .filter(({ size }) => size > 0);
}

/** Where our chains differ from llvm-symbolizer's, on `count` addresses spread over the functions. */
export function compareWithLlvm(scratch, file, count, symbolFile = file) {
  const functions = functionsOf(scratch, symbolFile);
  const addresses = Array.from({ length: count }, (_, i) => {
    const { start, size } = functions[(i * 7919) % functions.length];
    return start + ((i * 104729) % size);
  });
  const input = addresses.map((address) => `0x${address.toString(16)}\n`).join("");
  const theirs = scratch.run(["llvm-symbolizer", `--obj=${file}`, "--output-style=JSON", "--functions=short"], { input })
    .stdout.trim().split("\n").map((line) => JSON.parse(line).Symbol);
  const aliases = new Map();
  for (const { start, name } of functions) aliases.set(start, [...(aliases.get(start) ?? []), name]);
  const stem = (name) => name.replace(/^_+(GI_+)?|(?<=.)[<[({].*/g, "");
  const isAlias = (a, b) => [...aliases.values()].some((names) => [a, b].every((name) => names.some((each) => each.includes(stem(name)))));
  const agrees = (link, their) =>
    link.line === their.Line &&
    (!their.Line || path.normalize(their.FileName).endsWith(link.file)) &&
    (link.name.includes(stem(their.FunctionName)) || isAlias(link.name, their.FunctionName));
  const ours = lookUp(scratch, file, addresses);
  return {
    inlined: ours.filter((chain) => chain.length > 1).length,
    differences: ours
      .map((chain, i) => ({ address: addresses[i].toString(16), ours: chain, theirs: theirs[i].map((each) => `${each.FunctionName} ${each.FileName}:${each.Line}`) }))
      .filter(({ ours: chain }, i) => chain.length !== theirs[i].length || !chain.every((link, level) => agrees(link, theirs[i][level]))),
  };
}

/** The path of a file's debug file in a folder that is laid out by build id. */
export function buildIdPath(scratch, file, folder = "/usr/lib/debug") {
  const [, first, rest] = scratch.run(["readelf", "-n", file]).stdout.match(/Build ID: (\w\w)(\w+)/);
  return path.join(folder, ".build-id", first, `${rest}.debug`);
}
