import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import Ajv from "ajv/dist/2020.js";

import { importText, seeded } from "../support/formats.js";
import { assertNear, diagnosis, ROOT, test } from "../support/hotline.js";

const schemas = { views: JSON.parse(fs.readFileSync(path.join(ROOT, "proto/views.schema.json"))) };
const validate = new Ajv({ strict: false, schemas }).getSchema("views#/$defs/diff");

function diff(scratch, ...words) {
  const reply = JSON.parse(scratch.hotline(["diff", "before", "after", "--format", "json", "--limit", 0, ...words]).stdout);
  assert.ok(validate(reply), JSON.stringify(validate.errors));
  return reply;
}

const byName = (reply) => Object.fromEntries(reply.rows.map((row) => [row.function, row]));
const marked = (reply) => reply.rows.filter((row) => row.significant).map((row) => row.function);

function importPair(scratch) {
  importText(scratch, "before", "main;load;parse 1000\nmain;store 1000\nmain;gone 300\nmain;rare 1\n");
  importText(scratch, "after", "main;load;parse 1600\nmain;store 1020\nmain;fresh 100\nmain;rare 4\n");
}

test("changes beyond noise are marked, the largest first", (scratch) => {
  importPair(scratch);
  const reply = diff(scratch);
  assert.deepEqual(marked(reply), ["parse", "gone", "fresh"]);
  const { parse, load } = byName(reply);
  assert.deepEqual([parse.before, parse.after, parse.delta, load.delta, load.with_callees.delta], [1000, 1600, 600, 0, 600]);
  assert.match(scratch.hotline(["diff", "before", "after"]).stdout, /1,000 +1,600 +\+600 \*.* parse/);
  assert.match(scratch.hotline(["diff", "before", "after", "--format", "csv"]).stdout, /^function,.*\nparse,/);
  assert.deepEqual(marked(diff(scratch, "--function", "load")), ["parse"]);
  diagnosis(diff(scratch, "--function", "fresh"), "filter-empty");
});

test("the flame graph holds both sides, and opens at a path", (scratch) => {
  importPair(scratch);
  const shape = (reply) => reply.rows.map((node) => `${node.depth} ${node.function} ${node.before} ${node.after}`);
  const whole = diff(scratch, "--view", "flame", "--min-share", 0.01);
  assert.deepEqual(shape(whole), ["0 main 2301 2724", "1 fresh 0 100", "1 gone 300 0", "1 load 1000 1600", "2 parse 1000 1600", "1 store 1000 1020"]);
  const { main, load } = byName(whole);
  assert.ok(main.more && !load.more);
  assert.deepEqual(shape(diff(scratch, "--view", "flame", "--path", `${main.id},${load.id}`)), ["0 parse 1000 1600"]);
  assert.equal(diff(scratch, "--view", "flame", "--inverted", "--depth", 1).rows.length, 5);
});

test("a flame graph of any depth gives a reply of bounded size", (scratch) => {
  for (const name of ["before", "after"]) importText(scratch, name, `${"recurse;".repeat(100_000)}leaf 1`);
  const { rows } = diff(scratch, "--view", "flame");
  assert.deepEqual([rows.length, rows.at(-1).depth, rows.at(-1).more], [20_000, 19_999, true]);
});

test("noise alone marks nothing among many functions, whatever the runs' lengths", (scratch) => {
  const random = seeded(4);
  const draw = (samples) => {
    const counts = new Array(2000).fill(0);
    for (let sample = 0; sample < samples; sample++) counts[Math.floor(random() ** 5 * counts.length)]++;
    return counts.map((count, index) => `main;f${index} ${count}\n`).join("");
  };
  for (const [turn, samples] of [20_000, 20_000, 200_000, 2000].entries()) {
    importText(scratch, `a${turn}`, draw(20_000));
    importText(scratch, `b${turn}`, draw(samples));
    const { stdout } = scratch.hotline(["diff", `a${turn}`, `b${turn}`, "--by", "share", "--format", "json"]);
    assert.deepEqual(marked(JSON.parse(stdout)), [], `${samples} samples`);
  }
});

test("a short run beside a long one is not marked for a few stray samples", (scratch) => {
  const tail = (count) => Array.from({ length: 500 }, (_, index) => `main;f${index} ${count(index)}\n`).join("");
  // Each function is due 0.1 samples in the short run, and one run in 13 gives 3 to one of them.
  importText(scratch, "before", `main;hot 950000\n${tail(() => 100)}`);
  importText(scratch, "after", `main;hot 950\n${tail((index) => (index ? Number(index < 48) : 3))}`);
  assert.deepEqual(marked(diff(scratch, "--by", "share")), []);
});

test("a long tail of functions hides no change in a hot one", (scratch) => {
  const tail = Array.from({ length: 3000 }, (_, index) => `main;f${index} 1\n`).join("");
  importText(scratch, "before", `main;hot 2000\n${tail}`);
  importText(scratch, "after", `main;hot 2240\n${tail}`);
  assert.deepEqual(marked(diff(scratch)), ["hot"]);
});

test("--fail-over lets a renaming pass, and says when it cannot tell", (scratch) => {
  const gate = (after) => {
    fs.rmSync(scratch.path("after.hotline"), { force: true });
    importText(scratch, "after", after);
    const { status, stderr } = scratch.hotline(["diff", "before", "after", "--fail-over", 5], { ok: false });
    return `${status} ${stderr}`;
  };
  importText(scratch, "before", "main;parse 500\nmain;store 500\n");
  assert.equal(gate("main;parse_json 490\nmain;store 500\n"), "0 ");
  assert.match(gate("main;parse_json 700\nmain;store 300\n"), /^1 regression: parse_json grew by 20.0%/);
  assert.match(gate("main;parse 540\nmain;store 540\n"), /^0 undecided: the whole grew by 8.0%/);
});

test("--fail-over is a gate that an empty run cannot pass", (scratch) => {
  importPair(scratch);
  const gate = (...words) => scratch.hotline(["diff", ...words], { ok: false });
  const failed = gate("before", "after", "--fail-over", "20%", "--limit", 1, "--offset", 3);
  assert.equal(failed.status, 1);
  assert.match(failed.stderr, /parse grew by 26.1%/);
  assert.equal(gate("before", "after", "--fail-over", 30).status, 0);
  assert.equal(gate("before", "before", "--fail-over", 0).status, 0);
  assert.match(gate("before", "after", "--fail-over", 5, "--function", "gone").stderr, /after has no samples/);
  assert.equal(gate("before", "after", "--fail-over", "lots").status, 2);
  assert.equal(gate("before").status, 2);
});

test("a lambda matches after its line has moved", (scratch) => {
  const source = `#include <ctime>
int main() { [] { while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 0; i < 100000; i = i + 1); }(); }`;
  for (const [name, above] of Object.entries({ before: "", after: "volatile int added;\n" })) {
    fs.writeFileSync(scratch.path("app.cc"), above + source);
    scratch.run(["g++", "-O1", "-g", "app.cc", "-o", "app"]);
    scratch.record(["--", scratch.path("app")], { output: `${name}.hotline` });
  }
  const lambdas = diff(scratch).rows.filter((row) => row.function.includes("lambda"));
  assert.deepEqual(lambdas.map((row) => [row.function, row.before > 0, row.after > 0]), [["main::{lambda}::operator()", true, true]]);
});

test("functions match across a rebuild, a new name and another rate", (scratch) => {
  scratch.record(["-F", 2000, "--", scratch.build("shares", [], "old"), 0.5], { output: "before.hotline" });
  scratch.record(["-F", 700, "--", scratch.build("shares", ["-O1"], "new"), 1], { output: "after.hotline" });
  const { parse } = byName(diff(scratch));
  assertNear("before_s", parse.before_s, 0.3, 0.1);
  assertNear("delta_s", parse.delta_s, 0.3, 0.15);
  assert.ok(parse.significant);
  assertNear("the change of share", byName(diff(scratch, "--by", "share")).parse.change, 0, 0.12);
  const seconds = (result) => scratch.view("summary", [], result).elapsed_s;
  assertNear("the change of rate", byName(diff(scratch, "--by", "rate")).parse.change, parse.after_s / seconds("after") - parse.before_s / seconds("before"), 0.001);

  importText(scratch, "counts", "main;parse 5\n");
  assert.match(scratch.hotline(["diff", "before", "counts"], { ok: false }).stderr, /--by share/);
});
