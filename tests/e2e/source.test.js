// The source, asm and modules views: what they show, and what they say when they cannot.
import assert from "node:assert/strict";
import fs from "node:fs";
import { assertNear, diagnosis, test } from "../support/hotline.js";
import { assertLayered, buildLayered, hottest, markedLine } from "../support/symbols.js";

const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

test("source and assembly come from the result alone, and add up", (scratch) => {
  scratch.record(["-e", "cpu-clock,page-faults", "--", buildLayered(scratch), 0.2]);
  fs.rmSync(scratch.path("layered"));
  fs.writeFileSync(scratch.path("layered.c"), "edited\n".repeat(40));
  const { mix, digest } = scratch.hotspots();

  const { rows } = assertLayered(scratch);
  assert.match(rows[0].text, /void mix\(/);
  assert.equal(rows.at(-1).text, "}");
  assert.equal(sum(rows, "samples"), mix.samples);
  assert.deepEqual(Object.keys(rows[0].events), ["cpu-clock", "page-faults"]);

  const instructions = scratch.view("asm", ["--function", "digest"]).rows;
  assertNear("the instructions' total", sum(instructions, "total_s"), digest.total_s, 0.001);
  assert.equal(hottest(instructions).line, markedLine("layered.c", "the inlined call"));
  assert.deepEqual(hottest(instructions).inlined.map((text) => text.split(" ")[0]), ["mix", "stir"]);
  const loop = instructions.find((row) => row.text.includes("<digest+"));
  assert.ok(instructions.some((row) => row.address === loop.target));
  const inlined = scratch.view("asm", ["--function", "mix"]).rows;
  assert.equal(hottest(inlined).line, markedLine("layered.c", "the hottest line"));

  const [module] = scratch.view("modules").rows;
  assert.deepEqual([module.name, module.symbols_from, module.has_lines, module.has_source], ["layered", "symtab", true, true]);
  assert.match(scratch.hotline(["report", "r", "--view", "source"]).stdout, /%.* the hottest line/);
  assert.match(diagnosis(scratch.view("source", ["--function", "absent"]), "filter-empty").message, /absent/);
});

test("two builds from one path each keep their own text", (scratch) => {
  for (const name of ["first", "second"]) {
    buildLayered(scratch, ["-g", `-fdebug-prefix-map=${scratch.path(name)}=.`, `-DSEED=${name.length}`], { folder: name, output: `${name}/${name}` });
    const source = scratch.path(name, "layered.c");
    fs.writeFileSync(source, fs.readFileSync(source, "utf8").replace("the hottest line", `built ${name}`));
  }
  scratch.record(["--", "sh", "-c", "first/first; second/second"]);
  for (const name of ["first", "second"])
    assert.match(hottest(scratch.view("source", ["--function", "mix", "--module", name]).rows).text, new RegExp(`built ${name}`));
});

test("--no-sources keeps the text out of the file, and keeps the lines", (scratch) => {
  scratch.record(["--no-sources", "--", buildLayered(scratch)]);
  const reply = scratch.view("source", ["--function", "mix"]);
  assert.deepEqual([hottest(reply.rows).line, hottest(reply.rows).text], [markedLine("layered.c", "the hottest line"), null]);
  assert.match(diagnosis(reply, "no-source").message, /--no-sources/);
  assert.equal(scratch.view("modules").rows[0].has_source, false);
});

test("a source with a byte order mark and CRLF reads as a clean one", (scratch) => {
  buildLayered(scratch);
  const clean = fs.readFileSync(scratch.path("layered.c"), "utf8");
  fs.writeFileSync(scratch.path("layered.c"), `\ufeff${clean.replaceAll("\n", "\r\n")}`);
  scratch.record(["--", "./layered"]);
  for (const row of assertLayered(scratch).rows) assert.equal(row.text, clean.split("\n")[row.line - 1]);
});

test("a source that is newer than its binary is flagged, unless its checksum holds", (scratch) => {
  const recordAfter = (compiler, result, change) => {
    buildLayered(scratch, ["-gdwarf-5"], { compiler });
    change(scratch.path("layered.c"));
    scratch.record(["--", "./layered"], { output: result });
    return scratch.view("source", ["--function", "mix"], result);
  };
  const touch = (file) => fs.utimesSync(file, new Date(), new Date(Date.now() + 5000));
  const editInThePast = (file) => {
    fs.appendFileSync(file, "\n");
    fs.utimesSync(file, 1, 1);
  };
  assert.match(diagnosis(recordAfter("gcc", "newer.hotline", touch), "source-changed").message, /newer/);
  assert.match(diagnosis(recordAfter("clang", "edited.hotline", editInThePast), "source-changed").message, /checksum/);
  assert.ok(!recordAfter("clang", "same.hotline", touch).diagnostics.some(({ code }) => code === "source-changed"));
});

const CAUSES = {
  "built without -g": [/built without -g/, (scratch) => buildLayered(scratch, [])],
  "debug info stripped": [/debug info stripped/, (scratch) => scratch.run(["strip", "-g", buildLayered(scratch)])],
  "dropped at link time": [
    /dropped at link time: .*layered\.o/,
    (scratch) => scratch.run(["gcc", buildLayered(scratch, ["-g", "-c"], { output: "layered.o" }), "-Wl,-S", "-o", "layered"]),
  ],
  "one file built without -g": [
    /other parts of the module have debug info/,
    (scratch) => {
      fs.writeFileSync(scratch.path("other.c"), "int other(void) { return 1; }\n");
      scratch.run(["gcc", "-g", "other.c", buildLayered(scratch, ["-c"], { output: "layered.o" }), "-o", "layered"]);
    },
  ],
  "a split file is missing": [
    /layered\.dwo/,
    (scratch) => {
      scratch.run(["gcc", buildLayered(scratch, ["-g", "-gsplit-dwarf", "-c"], { output: "layered.o" }), "-o", "layered"]);
      fs.rmSync(scratch.path("layered.dwo"));
    },
  ],
};

for (const [cause, [words, build]] of Object.entries(CAUSES)) {
  test(`missing lines are explained: ${cause}`, (scratch) => {
    build(scratch);
    scratch.record(["--", "./layered"]);
    assert.match(diagnosis(scratch.view("source", ["--function", "digest"]), "no-line-info").message, words);
    assert.ok(scratch.view("asm", ["--function", "digest"]).rows.some((row) => row.text.includes("mul")));
  });
}

test("a stripped binary of a package names its debug package", (scratch) => {
  const query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500000) select sum(i) from n";
  scratch.record(["-F", 4000, "--", "/usr/bin/sqlite3", ":memory:", query]);
  const found = diagnosis(scratch.view("hotspots"), "no-symbols");
  assert.match(found.message, /libsqlite3.* is stripped.*\/usr\/lib\/debug\/\.build-id/);
  assert.match(found.fix, /apt install libsqlite3-0-dbgsym/);
});
