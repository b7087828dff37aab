// Symbols and sources that come from elsewhere, or later.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { HOTLINE, diagnosis, test, waitFor } from "../support/hotline.js";
import { assertLayered, buildLayered, hottest, topFunction } from "../support/symbols.js";

/** Leaves ./layered stripped, its debug file in debug/ and its source in moved/. */
function ship(scratch, flags = []) {
  buildLayered(scratch, ["-g", ...flags], { folder: "build" });
  fs.mkdirSync(scratch.path("debug/deep"), { recursive: true });
  scratch.run(["objcopy", "--only-keep-debug", "layered", "debug/deep/any-name"]);
  scratch.run(["strip", "layered"]);
  fs.renameSync(scratch.path("build"), scratch.path("moved"));
}

const resolve = (scratch, words, options) => scratch.hotline(["resolve", "r", ...words], options);
const bytesOf = (scratch) => fs.readFileSync(scratch.path("r.hotline"));

test("resolve repairs a result step by step, without the binary", (scratch) => {
  ship(scratch);
  scratch.record(["--", "./layered"]);
  fs.rmSync(scratch.path("layered"));
  assert.match(topFunction(scratch), /^\[layered\]\+0x/);
  assert.match(diagnosis(scratch.view("hotspots"), "no-symbols").message, /is stripped/);
  const before = bytesOf(scratch);
  const { samples } = scratch.view("summary");

  assert.match(resolve(scratch, ["--symbols", "debug"]).stdout, /layered: named \d+ addresses, with lines/);
  assert.equal(topFunction(scratch), "mix");
  assert.match(diagnosis(scratch.view("source"), "no-source").message, /build\/layered\.c/);
  assert.ok(scratch.view("asm", ["--function", "digest"]).rows.every((row) => row.line && row.text));

  resolve(scratch, ["--sources", `${scratch.path("build")}=moved`]);
  assertLayered(scratch);
  const summary = scratch.view("summary");
  assert.deepEqual([summary.state, summary.samples], ["finished", samples]);
  assert.ok(!summary.diagnostics.some(({ code }) => /no-symbols|damaged/.test(code)));
  assert.deepEqual(bytesOf(scratch).subarray(0, before.length), before);

  const repaired = bytesOf(scratch);
  assert.match(resolve(scratch, ["--symbols", "debug", "--sources", "moved"]).stdout, /^Nothing new/);
  assert.match(resolve(scratch, []).stdout, /^Nothing new/);
  assert.equal(bytesOf(scratch).length, repaired.length);
});

for (const flags of [["-no-pie"], ["-fuse-ld=lld"]]) {
  test(`a binary that was never readable is resolved from its file offsets: ${flags}`, (scratch) => {
    ship(scratch, flags);
    scratch.run(["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "./layered"]);
    fs.rmSync(scratch.path("layered"));
    scratch.hotline(["import", "perf.data", "-o", "r.hotline"]);
    assert.match(topFunction(scratch), /^\[layered\]/);
    resolve(scratch, ["--symbols", "debug", "--sources", "moved"]);
    assertLayered(scratch);
  });
}

test("record takes the same folders", (scratch) => {
  ship(scratch);
  scratch.record(["--symbols", "debug", "--sources", "moved", "--", "./layered"]);
  assertLayered(scratch);
});

test("a library's source is not taken from a project's file of the same name", (scratch) => {
  buildLayered(scratch, ["-g", `-fdebug-prefix-map=${scratch.path("app")}=/nowhere/.cargo/registry/mixer-1.0`], { folder: "app/src" });
  scratch.record(["--sources", "app", "--", "./layered"]);
  assert.equal(hottest(scratch.view("source").rows).text, null);
  fs.renameSync(scratch.path("app"), scratch.path("mixer-1.0"));
  resolve(scratch, ["--sources", "."]);
  assertLayered(scratch);
});

test("a debug file of another build is rejected and named", (scratch) => {
  ship(scratch);
  fs.mkdirSync(scratch.path("other"));
  buildLayered(scratch, ["-g", "-DSEED=2"], { output: "other/layered.debug" });
  scratch.record(["--symbols", "other", "--", "./layered"]);
  assert.match(diagnosis(scratch.view("hotspots"), "debug-mismatch").message, /other\/layered\.debug has build id/);
  assert.match(resolve(scratch, ["--symbols", "other"]).stdout, /debug-mismatch/);
  assert.match(topFunction(scratch), /^\[layered\]\+0x/);
});

test("resolve keeps stored text when the source has been edited since", (scratch) => {
  scratch.record(["--", buildLayered(scratch)]);
  fs.writeFileSync(scratch.path("layered.c"), "edited\n".repeat(40));
  resolve(scratch, ["--sources", "."]);
  assertLayered(scratch);
});

test("resolve adds to a result that was cut short", (scratch) => {
  ship(scratch);
  scratch.record(["--", "./layered"]);
  fs.truncateSync(scratch.path("r.hotline"), bytesOf(scratch).length - 5);
  resolve(scratch, ["--symbols", "debug", "--sources", "moved"]);
  assertLayered(scratch);
  assert.ok(!scratch.view("summary").diagnostics.some(({ code }) => code === "result-damaged"));
});

test("resolve refuses bad input and changes nothing", (scratch) => {
  fs.writeFileSync(scratch.path("r.hotline"), "not a result\n");
  const notResult = resolve(scratch, [], { ok: false });
  assert.deepEqual([notResult.status, bytesOf(scratch).toString()], [1, "not a result\n"]);
  const noFolder = resolve(scratch, ["--symbols", "absent"], { ok: false });
  assert.equal(noFolder.status, 2);
  assert.match(noFolder.stderr, /--symbols absent: No such file/);
});

async function listenOnLoopback() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}

const asking = (scratch, port, more = {}) => ({
  env: { ...process.env, DEBUGINFOD_URLS: `http://127.0.0.1:${port}`, DEBUGINFOD_CACHE_PATH: scratch.path("cache"), no_proxy: "*", ...more },
});

// Debian's server cannot be told an address, so it gets a network of its own that has only loopback.
test("debuginfod gives the debug file and the source", async (scratch, context) => {
  if (scratch.run(["unshare", "--net", "true"], { ok: false }).status !== 0) return context.skip("needs a network namespace");
  ship(scratch);
  // The server finds the source where it was compiled; only its own mounts have it there.
  fs.mkdirSync(scratch.path("build"));
  const serve = "ip link set lo up && mount --bind moved build && exec debuginfod -p 8002 -d :memory: -F debug";
  const { pid } = scratch.start(["unshare", "--net", "--mount", "sh", "-c", serve]);
  const inside = (words, options) => scratch.run(["nsenter", `--net=/proc/${pid}/ns/net`, ...words], options);
  const [, id] = scratch.run(["readelf", "-n", "layered"]).stdout.match(/Build ID: (\w+)/);
  await waitFor("server", () => fs.readFileSync(`/proc/${pid}/comm`, "utf8") === "debuginfod\n");
  await waitFor("index", () => inside(["curl", "-sfo", "/dev/null", "--noproxy", "*", `http://127.0.0.1:8002/buildid/${id}/debuginfo`], { ok: false }).status === 0);
  inside([HOTLINE, "record", "-o", "r.hotline", "--", "./layered"], asking(scratch, 8002));
  assertLayered(scratch);
  assert.match(scratch.view("modules").rows[0].debug_file, /cache/);
});

test("a debuginfod server that never answers costs only a wait", async (scratch) => {
  const server = await listenOnLoopback();
  try {
    scratch.record(["--", buildLayered(scratch, [])], asking(scratch, server.address().port, { DEBUGINFOD_TIMEOUT: "1" }));
  } finally {
    server.close();
  }
  assert.equal(topFunction(scratch), "digest");
  assert.ok(hottest(scratch.view("asm").rows).text);
});
