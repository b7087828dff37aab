import assert from "node:assert/strict";
import fs from "node:fs";
import Ajv from "ajv/dist/2020.js";
import { HOTLINE, ROOT, assertNear, diagnosis, test, waitFor } from "../support/hotline.js";
import { ctl, startActs, startNappers, startRecorder } from "../support/recorder.js";

const schema = JSON.parse(fs.readFileSync(`${ROOT}/proto/views.schema.json`, "utf8"));
const ajv = new Ajv({ strict: false, schemas: [schema] });
const VIEWS = ["summary", "hotspots", "bottom-up", "top-down", "callers", "flame", "stacks", "source", "asm", "threads", "timeline", "waits", "counters", "modules"];

function assertValid(name, reply) {
  const validate = ajv.getSchema(`views.schema.json#/$defs/${/^(bottom-up|top-down)$/.test(name) ? "tree" : name}`);
  assert.ok(validate(reply), `${name}: ${ajv.errorsText(validate.errors)}`);
}

function importFolded(scratch, text) {
  fs.writeFileSync(scratch.path("in.folded"), text);
  scratch.hotline(["import", "in.folded", "-o", "r.hotline"]);
}

const report = (scratch, ...words) => scratch.hotline(["report", "r.hotline", ...words]).stdout;
const warnings = (reply) => reply.diagnostics.filter(({ severity }) => severity !== "info");

test("a healthy recording: every view fits its schema, has its answer and raises no warning", (scratch) => {
  scratch.record(["--", scratch.build("acts"), "early=0.3", "deep=30", "late=0.6"]);
  for (const name of VIEWS) {
    const reply = scratch.view(name);
    assertValid(name, reply);
    if (name !== "waits") assert.deepEqual(warnings(reply), [], name);
    assert.ok(report(scratch, "--view", name).trim(), `${name} as text is empty`);
    const empty = scratch.view(name, ["--from", 500]);
    assertValid(name, empty);
    if (!["counters", "modules"].includes(name)) assert.ok(warnings(empty).length, `${name} is empty for no reason`);
  }
  assertValid("list", JSON.parse(scratch.hotline(["list", "--format", "json"]).stdout));

  const { early, late, dive } = scratch.hotspots(["--fold-system", "--fold-inlined"]);
  assertNear("late against early", late.self_s / early.self_s, 2, 0.6);
  assertNear("30 levels of recursion, counted once", dive.total_s, late.total_s, 0.01);
  assertNear("the margin", late.margin, (1.96 * late.self_s) / Math.sqrt(late.samples), 1e-5);
  const { rows } = scratch.view("callers", ["--function", "dive", "--fold-inlined"]);
  assert.deepEqual(rows.map((row) => `${row.relation} ${row.function}`).slice(0, 2), ["caller main", "callee dive"]);
  const [line] = scratch.view("hotspots", ["--group-by", "line", "--function", "late", "--self"]).rows;
  assert.match(fs.readFileSync(line.file, "utf8").split("\n")[line.line - 1], /WORK_FOR/);
  assert.ok(scratch.view("hotspots", ["--group-by", "module", "--fold-system"]).rows[0].self_share > 0.97);
  assert.match(diagnosis(scratch.view("callers", ["--function", "latte"]), "filter-empty").fix, /'late'/);
  assert.match(diagnosis(scratch.view("flame", ["--tid", 1]), "filter-empty").message, /--tid 1 leaves none of the \d+ samples/);
  diagnosis(scratch.view("hotspots", ["--metric", "wait"]), "not-recorded");
  for (const name of ["bottom-up", "top-down", "flame"]) {
    const grouped = scratch.view(name, ["--group-by", "process"]);
    assertValid(name, grouped);
    assert.ok(grouped.rows.some((row) => row.group === "process" && row.function === `acts (${row.pid})`), name);
  }
});

test("a thread that execs stays one thread, under its last name", (scratch) => {
  scratch.record(["--", "sh", "-c", `exec ${scratch.build("acts")} late=0.1`]);
  const { rows } = scratch.view("threads");
  assert.deepEqual([rows.map((row) => row.name), rows[0].share], [["acts"], 1]);
  assert.deepEqual([scratch.view("summary").threads, scratch.view("timeline").lanes.length], [1, 1]);
});

test("trees prune, page, open at a path and give the share that a search matches", (scratch) => {
  importFolded(scratch, "main;parse;read 600\nmain;parse;parse;scan 300\nmain;emit;read 99\nmain;rare 1\n");
  const shape = (view, words = []) => scratch.view(view, words).rows.map((row) => `${row.depth} ${row.function} ${row.total}${row.more ? "+" : ""}`);
  assert.deepEqual(shape("top-down"), ["0 main 1000+", "1 parse 900", "2 read 600", "2 parse 300", "3 scan 300", "1 emit 99", "2 read 99"]);
  assert.deepEqual(shape("bottom-up", ["--depth", 2, "--limit", 1]), ["0 read 699", "1 parse 600+", "1 emit 99+"]);
  assert.deepEqual(shape("bottom-up", ["--depth", 1, "--offset", 1]), ["0 scan 300+", "0 rare 1+"]);
  const { main, parse } = scratch.hotspots();
  assert.deepEqual(shape("top-down", ["--path", main.id, "--depth", 1, "--sort", "function"]), ["0 emit 99+", "0 parse 900+", "0 rare 1"]);
  assert.deepEqual(shape("flame", ["--path", `${main.id},${parse.id}`]), ["0 parse 300", "1 scan 300", "0 read 600"]);
  assert.equal(scratch.view("flame", ["--highlight", "PARS"]).matched_share, 0.9);
  assert.deepEqual(Object.keys(scratch.hotspots(["--search", "R"])).sort(), ["parse", "rare", "read"]);
  const [heaviest] = scratch.view("stacks", ["--function", "read"]).rows;
  assert.deepEqual([heaviest.value, heaviest.frames.map((frame) => frame.function)], [600, ["read", "parse", "main"]]);
  const below = (rows, ...words) => scratch.view("stacks", ["--path", rows.map((row) => row.id).join(), ...words]).rows.map((row) => row.value);
  const { read, scan } = scratch.hotspots();
  assert.deepEqual([below([main, parse]), below([main, parse, parse]), below([parse])], [[600, 300], [300], []]);
  assert.deepEqual([below([read], "--inverted"), below([read, parse], "--inverted"), below([scan, parse, main], "--inverted")], [[600, 99], [600], []]);
  for (const name of ["timeline", "threads"]) diagnosis(scratch.view(name), "not-recorded");
  assert.doesNotMatch(report(scratch), /Elapsed time|Threads|Processes/, "folded stacks tell none of these");
});

test("a stack 10,000 frames deep is shown in every tree", (scratch) => {
  importFolded(scratch, `main;${"down;".repeat(10_000)}leaf 5\n`);
  for (const name of ["flame", "top-down", "bottom-up"]) assert.equal(scratch.view(name, ["--limit", 0]).rows.length, 10_002, name);
  assert.equal(scratch.hotspots().down.total, 5);
});

test("text fits the terminal, and hostile names stay text there and in a spreadsheet", (scratch) => {
  importFolded(scratch, `main;${"long_".repeat(400)}name 9\nmain;=cmd|"x",y 5\nmain;\x1b[2Jwipe 4\nmain;${"関数".repeat(60)} 3\n`);
  const width = (line) => [...line].reduce((sum, character) => sum + (character > "\u2e80" ? 2 : 1), 0);
  for (const columns of [50, 80]) {
    const commands = VIEWS.map((name) => `${HOTLINE} report --view ${name}`).join("; ");
    const { stdout } = scratch.run(["script", "-qec", `stty cols ${columns}; ${commands}`, "/dev/null"]);
    assert.deepEqual(stdout.split("\r\n").filter((line) => width(line) > columns).map((line) => line.slice(0, 200)), []);
    assert.ok(stdout.includes("[2Jwipe") && !stdout.includes("\x1b"));
  }
  assert.ok(report(scratch, "--view", "hotspots").includes("long_".repeat(400)), "a pipe gets whole names");
  const [header, , formula] = report(scratch, "--view", "hotspots", "--format", "csv").split("\n");
  assert.match(header, /^name,function,.*,self_s,/);
  assert.ok(formula.startsWith(`"'=cmd|""x"",y",`), formula);
});

test("bad requests are refused with the cause", (scratch) => {
  importFolded(scratch, "main 1\n");
  const refusals = [
    [["--view", "hot"], 2, /unknown view 'hot'[^]*hotspots/],
    [["--view", "hotspots", "--sort", "colour"], 2, /sorted by 'colour'/],
    [["--from", 2, "--to", 1], 2, /ends before it begins/],
    [["--view", "timeline", "--buckets", 1e9], 2, /at most 100000 buckets/],
    [["--event", "cycles"], 1, /event-unknown[^]*samples/],
    [["in.folded"], 1, /not a Hotline result[^]*hotline import/],
  ];
  for (const [words, status, message] of refusals) {
    const done = scratch.hotline(["report", ...words], { ok: false });
    assert.deepEqual([done.status, done.stdout], [status, ""]);
    assert.match(done.stderr, message);
  }
  const known = scratch.hotline(["report", "--view", "none"], { ok: false }).stderr.match(/one of (.*)/)[1];
  assert.deepEqual(known.split(", "), VIEWS);
  for (const name of VIEWS) assert.ok(scratch.hotline(["report", "--help"]).stdout.includes(` ${name}`), `--help lacks ${name}`);
  fs.writeFileSync(scratch.path("junk.hotline"), "not a result");
  assert.match(scratch.hotline(["list"]).stdout, /^junk +unreadable[^]*^r +finished/m);
});

test("a result of a later format is refused by every reader, and listed as such", (scratch) => {
  const FORMAT_VERSION_99 = Buffer.from([0x08, 99]);
  fs.writeFileSync(scratch.path("chunk"), FORMAT_VERSION_99);
  scratch.run(["zstd", "--check", "chunk", "-o", "r.hotline"]);
  for (const words of [["report", "r"], ["export", "r", "--format", "folded"], ["diff", "r", "r"], ["resolve", "r"]]) {
    const done = scratch.hotline(words, { ok: false });
    assert.deepEqual([done.status, done.stdout], [1, ""], words[0]);
    assert.match(done.stderr, /result-too-new[^]*format version 99[^]*a later one/, words[0]);
  }
  const [row] = JSON.parse(scratch.hotline(["list", "--format", "json"]).stdout).rows;
  assert.equal(row.state, "unreadable");
  assert.match(row.error, /format version 99/);
});

test("a damaged or cut recording opens with what is intact", (scratch) => {
  scratch.record(["-F", 4000, "--", scratch.build("acts"), "late=2.5"]);
  const whole = fs.readFileSync(scratch.path("r.hotline"));
  const { samples } = scratch.view("summary");
  fs.writeFileSync(scratch.path("cut.hotline"), whole.subarray(0, -9));
  const cut = scratch.view("summary", [], "cut.hotline");
  assert.deepEqual([cut.state, cut.hotspots[0].function], ["interrupted", "late"]);
  diagnosis(cut, "interrupted");
  for (const at of [20, whole.length >> 2, whole.length >> 1]) {
    fs.writeFileSync(scratch.path("bad.hotline"), whole.map((byte, i) => (i === at ? ~byte : byte)));
    const bad = scratch.view("summary", [], "bad.hotline");
    // A last frame with a damaged length looks like a cut one.
    diagnosis(bad, bad.state === "finished" ? "result-damaged" : "interrupted");
    assert.ok(bad.samples > samples / 3 && bad.hotspots[0].function === "late", `a bad byte at ${at} left ${bad.samples} samples`);
  }
});

test("a live result is idle after two seconds, and says where the threads sleep", async (scratch) => {
  const target = await startNappers(scratch);
  await startRecorder(scratch, ["--pid", target.pid]);
  const said = (reply) => reply.diagnostics.some(({ message }) => message.includes("10 threads slept in take_nap")) && reply;
  const summary = await waitFor("target-idle", () => said(scratch.view("summary")));
  assert.deepEqual([summary.state, summary.threads], ["recording", 11]);
  assert.equal(diagnosis(summary, "target-idle").severity, "warning");
  assert.ok(summary.elapsed_s >= 2);
});

test("a paused result's clock runs though its file does not grow, and the timeline shows the gap", async (scratch) => {
  const target = await startActs(scratch, ["late=100"]);
  const recorder = await startRecorder(scratch, ["--start-paused", "--pid", target.pid]);
  const first = scratch.view("summary");
  assert.equal(first.state, "paused");
  await waitFor("a longer pause", () => scratch.view("summary").paused_s > first.paused_s + 0.5);
  assert.match(diagnosis(scratch.view("hotspots"), "always-paused").fix, /hotline ctl resume r/);
  ctl(scratch, "resume");
  ctl(scratch, "mark", "awake");
  await waitFor("samples", () => scratch.view("summary").samples > 100);
  ctl(scratch, "stop");
  await recorder.exited;
  const { pauses, marks, lanes, bucket_s } = scratch.view("timeline", ["--buckets", 40]);
  const gap = Math.floor(pauses[0].end_s / bucket_s);
  assert.deepEqual([pauses.length, marks[0].text, lanes[0].tid], [1, "awake", target.pid]);
  assert.ok(gap > 0 && lanes[0].running.slice(0, gap).every((value) => value === 0) && lanes[0].running.some(Boolean));
});

test("the troubleshooting page has a heading for each diagnosis, and no other", () => {
  const [table] = fs.readFileSync(`${ROOT}/agent/diagnose/codes.h`, "utf8").split("#define REFUSAL_CODES");
  const names = (text, pattern) => [...text.matchAll(pattern)].map((found) => found[1]).sort();
  const headings = names(fs.readFileSync(`${ROOT}/docs/troubleshooting.md`, "utf8"), /^### (.*)$/gm);
  assert.deepEqual(headings, names(table, /X\(\w+, "([\w-]+)"/g));
});
