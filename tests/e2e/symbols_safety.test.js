// Binaries that move, change or lie, and the process that reads them.
import assert from "node:assert/strict";
import fs from "node:fs";
import { AS_NOBODY, HOTLINE, NEEDS_ROOT, diagnosis, test, waitFor } from "../support/hotline.js";
import { assertLayered, buildIdPath, buildLayered, topFunction } from "../support/symbols.js";

const SECRET = "only root may read this\n".repeat(40);

async function startLayered(scratch, words) {
  const target = scratch.start(words);
  await waitFor("the target", () => fs.readFileSync(`/proc/${target.pid}/comm`, "utf8") === "layered\n");
  return target;
}

function symbolizersOf(pid) {
  const children = fs.readdirSync(`/proc/${pid}/task`).flatMap((tid) => fs.readFileSync(`/proc/${pid}/task/${tid}/children`, "utf8").split(" "));
  const status = (child) => fs.readFileSync(`/proc/${child}/status`, "utf8");
  return children.filter(Boolean).map((child) => ({ pid: Number(child), status: status(child) }))
    .filter((child) => /Name:\thotline-symbols\n[^]*NoNewPrivs:\t1\nSeccomp:\t2/.test(child.status));
}

/** Records until the result has `mix`'s line and text, and gives the running recorder. */
async function recordLive(scratch, pid) {
  const recorder = scratch.start([HOTLINE, "record", "-o", "r.hotline", "--pid", pid]);
  const source = () => scratch.hotline(["report", "r", "--view", "source", "--function", "mix"], { ok: false }).stdout;
  await waitFor("source text", () => source().includes("the hottest line"));
  return recorder;
}

test("a killed recorder leaves names and source, and no process; none had privileges", async (scratch) => {
  const target = await startLayered(scratch, [buildLayered(scratch), 60]);
  const recorder = await recordLive(scratch, target.pid);
  const children = symbolizersOf(recorder.pid);
  assert.equal(children.length, 2);
  for (const { status } of children) assert.match(status, /Uid:\t[1-9][^]*CapPrm:\t0+\n/);
  recorder.kill("SIGKILL");
  await recorder.exited;
  const isRunning = ({ pid }) => /State:\t[RSD]/.test(scratch.run(["cat", `/proc/${pid}/status`], { ok: false }).stdout);
  await waitFor("the symbolizers' end", () => !children.some(isRunning));
  assertLayered(scratch);
});

test("symbolizers that die are replaced", async (scratch) => {
  const target = await startLayered(scratch, [buildLayered(scratch), 60]);
  const shell = scratch.start(["sh", "-c", `read go; kill ${target.pid}; ${scratch.build("shares")} 0.2`], { stdio: ["pipe", "ignore", "ignore"] });
  const recorder = await recordLive(scratch, `${target.pid},${shell.pid}`);
  for (const { pid } of symbolizersOf(recorder.pid)) process.kill(pid, "SIGKILL");
  shell.stdin.end("\n");
  assert.equal(await recorder.exited, 0);
  assert.ok(scratch.view("source", ["--function", "parse"]).rows.some((row) => row.text?.includes("the hottest line")));
});

test("debug info that takes for ever does not hold back plain names", async (scratch) => {
  const target = await startLayered(scratch, [buildLayered(scratch), 60]);
  const shell = scratch.start(["sh", "-c", `read go; exec ${scratch.build("shares")} 60`], { stdio: ["pipe", "ignore", "ignore"] });
  const recorder = await recordLive(scratch, `${target.pid},${shell.pid}`);
  const details = symbolizersOf(recorder.pid).find(({ pid }) => fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("details"));
  process.kill(details.pid, "SIGSTOP");
  shell.stdin.end("\n");
  assert.equal((await waitFor("a plain name", () => scratch.hotspots().parse)).file, "");
  process.kill(details.pid, "SIGCONT");
  await waitFor("its file", () => scratch.hotspots().parse.file);
});

test("a binary that was replaced since it started keeps its own names", NEEDS_ROOT, async (scratch) => {
  const target = await startLayered(scratch, [buildLayered(scratch), 60]);
  fs.rmSync(scratch.path("layered"));
  scratch.build("shares", [], "layered");
  scratch.record(["--pid", target.pid, "-d", 0.3]);
  assertLayered(scratch);
});

test("a library that is out of reach is never named from its replacement", async (scratch) => {
  buildLayered(scratch, ["-g", "-shared", "-fPIC", "-fuse-ld=lld"], { output: "liblayered.so" });
  scratch.run(["gcc", "-L.", "-llayered", `-Wl,-rpath,${scratch.folder}`, "-o", "layered"]);
  const words = scratch.unprivileged();
  const target = await startLayered(scratch, [...words.slice(0, -1), "./layered", 60]);
  await waitFor("the library", () => fs.readFileSync(`/proc/${target.pid}/maps`, "utf8").includes("liblayered"));
  fs.rmSync(scratch.path("liblayered.so"));
  scratch.build("shares", ["-shared", "-fPIC"], "liblayered.so");
  scratch.run([...words, "record", "-o", "r.hotline", "--pid", target.pid, "-d", 0.3]);
  assert.match(topFunction(scratch), /^\[liblayered\.so\]/);
  assert.match(diagnosis(scratch.view("hotspots"), "binary-replaced").message, /liblayered\.so/);
});

for (const flags of [[], ["-Wl,--build-id=none"]]) {
  test(`a binary that is overwritten in place lends no names to the old one ${flags}`, (scratch) => {
    buildLayered(scratch, ["-g", ...flags]);
    scratch.build("shares", flags);
    scratch.record(["--", "sh", "-c", "./layered 0.1; cat shares >layered"]);
    const names = scratch.view("hotspots", ["--module", "layered"]).rows.map((row) => row.function);
    assert.ok(names.length);
    assert.deepEqual(names.filter((name) => /parse|compress|checksum|load|store/.test(name)), []);
  });
}

test("a container's debug file and source are found in its own root", NEEDS_ROOT, async (scratch) => {
  buildLayered(scratch, ["-g", "-static", `-fdebug-prefix-map=${scratch.path("root")}=`], { folder: "root/src", output: "root/layered" });
  const debugFile = buildIdPath(scratch, "root/layered", "root/usr/lib/debug");
  scratch.run(["install", "-D", "root/layered", debugFile]);
  scratch.run(["strip", "root/layered"]);
  const enter = "mount --bind root root && cd root && mkdir old && pivot_root . old && exec /layered 60";
  const target = await startLayered(scratch, ["unshare", "--mount", "sh", "-c", enter]);
  scratch.record(["--pid", target.pid, "-d", 0.3]);
  assert.equal(assertLayered(scratch).file, "/src/layered.c");
});

test("scripts at one path in two containers each keep their own text", NEEDS_ROOT, async (scratch) => {
  fs.mkdirSync(scratch.path("app"));
  const names = ["first", "second"];
  const targets = names.map((name) => {
    fs.mkdirSync(scratch.path(name));
    fs.writeFileSync(scratch.path(name, "main.py"), `def ${name}():\n    while True: sum(range(9999))\nopen("${name}.ready", "w")\n${name}()\n`);
    return scratch.start(["unshare", "--mount", "sh", "-c", `mount --bind ${name} app && exec /usr/bin/python3 app/main.py`]);
  });
  await waitFor("the scripts", () => names.every((name) => fs.existsSync(scratch.path(`${name}.ready`))));
  scratch.start([HOTLINE, "record", "-o", "r.hotline", "--capture", "bpf", "--pid", targets.map(({ pid }) => pid).join()]);
  for (const name of names) {
    const source = () => scratch.hotline(["report", "r", "--view", "source", "--function", name], { ok: false }).stdout;
    assert.equal((await waitFor("source text", () => source().match(/def (\w+)/)))[1], name);
  }
});

test("root's private binary and source resolve", NEEDS_ROOT, (scratch) => {
  buildLayered(scratch, ["-g", "-gsplit-dwarf"]);
  fs.chmodSync(scratch.folder, 0o700);
  scratch.run(["sh", "-c", "chmod go= layered*"]);
  scratch.record(["--", "./layered"]);
  assertLayered(scratch);
});

const SOURCE_TRAPS = {
  "a file that only root can read": (scratch) => fs.renameSync(scratch.path("secret"), scratch.path("layered.c")),
  "a link to such a file": (scratch) => fs.symlinkSync(scratch.path("secret"), scratch.path("layered.c")),
  "a FIFO": (scratch) => scratch.run(["mkfifo", "-m", "666", "layered.c"]),
  "a device": (scratch) => fs.symlinkSync("/dev/zero", scratch.path("layered.c")),
};

for (const [trap, lay] of Object.entries(SOURCE_TRAPS)) {
  test(`a target's source is not read if it is ${trap}`, NEEDS_ROOT, (scratch) => {
    buildLayered(scratch);
    fs.rmSync(scratch.path("layered.c"));
    fs.writeFileSync(scratch.path("secret"), SECRET, { mode: 0o600 });
    lay(scratch);
    scratch.record(["--", ...AS_NOBODY, "./layered"]);
    const reply = scratch.view("source", ["--function", "mix"]);
    assert.match(diagnosis(reply, "no-source").message, /Permission denied|not a regular file/);
    assert.ok(reply.rows.every((row) => row.text === null));
  });
}

test("a recorder that cannot change its user still keeps out of private folders", NEEDS_ROOT, async (scratch) => {
  buildLayered(scratch);
  fs.mkdirSync(scratch.path("folder"));
  fs.renameSync(scratch.path("layered.c"), scratch.path("folder/layered.c"));
  fs.symlinkSync("folder/layered.c", scratch.path("layered.c"));
  const target = await startLayered(scratch, [...AS_NOBODY, "./layered", 60]);
  const record = (output) => scratch.run(["setpriv", "--bounding-set=-setuid,-setgid", HOTLINE, "record", "-o", output, "--pid", target.pid, "-d", 0.3]);
  record("open.hotline");
  assertLayered(scratch, "open.hotline");
  fs.chmodSync(scratch.path("folder"), 0o700);
  record("r.hotline");
  assert.match(diagnosis(scratch.view("source", ["--function", "mix"]), "no-source").message, /Permission denied/);
});

test("resolving as root reads a user's paths as that user", NEEDS_ROOT, (scratch) => {
  buildLayered(scratch);
  fs.chownSync(scratch.path("layered"), 65534, 65534);
  fs.rmSync(scratch.path("layered.c"));
  scratch.record(["--", ...AS_NOBODY, "./layered"]);
  fs.writeFileSync(scratch.path("layered.c"), SECRET, { mode: 0o600 });
  assert.match(scratch.hotline(["resolve", "r"]).stdout, /Permission denied/);
  assert.deepEqual([...new Set(scratch.view("source", ["--function", "mix"]).rows.map((row) => row.text))], [null]);
});

test("a debug file that root has copied does not lend its paths root's rights", NEEDS_ROOT, (scratch) => {
  buildLayered(scratch, ["-g"], { folder: "debug", output: "debug/layered" });
  scratch.run(["strip", "debug/layered", "-o", "layered"]);
  scratch.record(["--", ...AS_NOBODY, "./layered"]);
  fs.chmodSync(scratch.path("debug/layered.c"), 0o600);
  assert.match(scratch.hotline(["resolve", "r", "--symbols", "debug"]).stdout, /Permission denied/);
  assert.equal(scratch.view("modules").rows[0].has_source, false);
  scratch.hotline(["resolve", "r", "--symbols", "debug", "--sources", "debug"]);
  assertLayered(scratch);
});

test("debug files that are private or FIFOs are passed over", NEEDS_ROOT, (scratch) => {
  scratch.run(["gcc", buildLayered(scratch, ["-g", "-gsplit-dwarf", "-c"], { output: "layered.o" }), "-o", "layered"]);
  fs.rmSync(scratch.path("layered.dwo"));
  scratch.run(["mkfifo", "-m", "666", "layered.dwo"]);
  scratch.run(["install", "-m", "600", "layered", "private.debug"]);
  scratch.run(["objcopy", "--strip-all", "--add-gnu-debuglink=private.debug", "layered", "bare"]);
  scratch.record(["--", ...AS_NOBODY, "sh", "-c", "./layered; ./bare"]);
  const top = (module) => scratch.view("hotspots", ["--module", module]).rows[0].function;
  assert.equal(top("layered"), "digest");
  assert.match(top("bare"), /^\[bare\]\+0x/);
});

test("damaged debug info and section headers cost only their own names", (scratch) => {
  buildLayered(scratch);
  const whole = fs.readFileSync(scratch.path("layered"));
  const [, offset] = scratch.run(["readelf", "-SW", "layered"]).stdout.match(/\.debug_aranges +\w+ +\w+ (\w+)/);
  const first = parseInt(offset, 16);
  let state = 1;
  const random = (below) => (state = (state * 48271) % 2147483647) % below;
  const names = Array.from({ length: 12 }, (_, n) => `damaged${n}`);
  for (const name of names) {
    const bytes = Buffer.from(whole);
    for (let left = 60; left; left--) bytes[first + random(bytes.length - first)] = random(256);
    fs.writeFileSync(scratch.path(name), bytes, { mode: 0o755 });
  }
  scratch.record(["--", "sh", "-c", `${names.map((name) => `./${name} 0.02;`).join("")} ./layered 0.2`]);
  assert.equal(scratch.view("hotspots", ["--module", "layered"]).rows[0].function, "mix");
  assert.ok(scratch.view("modules").rows.filter((row) => names.includes(row.name)).length > 6);
});
