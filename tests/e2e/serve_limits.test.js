// The agent's stated limits, each met for real.
import assert from "node:assert/strict";
import fs from "node:fs";

import { Agent } from "../support/agent.js";
import { diagnosis, test, waitFor } from "../support/hotline.js";
import { assertRefused, busyProcess, connect, knownResult, metric } from "../support/serving.js";

/** Sends the start of an upload, and returns once the agent has a file for it. */
async function beginUpload(agent, bytes) {
  const socket = await connect(agent);
  const headers = `Host: localhost\r\nAuthorization: Bearer ${agent.token}\r\nContent-Length: ${bytes}\r\nExpect: 100-continue`;
  socket.write(`PUT /api/v1/results/slow/file HTTP/1.1\r\n${headers}\r\n\r\n`);
  await waitFor("leave to send", () => socket.received.includes(" 100 "));
  socket.write(Buffer.alloc(1000));
  return socket;
}

/** One length-delimited protobuf field. */
function field(number, bytes) {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
  return Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes]);
}

test("recordings that start together stay within the folder's limit", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const limit = 40_000;
  const agent = await Agent.start(scratch, ["--results", "results", "--results-limit", limit]);
  const replies = await Promise.all([1, 2, 3, 4].map(() => agent.request("POST", "/api/v1/results", { body: { pid, rate: 10_000 } })));
  const started = replies.filter(({ status }) => status === 201);
  assert.equal(started.length, 2);
  for (const reply of replies) {
    if (started.includes(reply)) assert.match(diagnosis(reply.json, "data-limit").message, /results folder/);
    else assertRefused(reply, 507, "under way");
  }
  await waitFor("full results", async () => (await metric(agent, "hotline_recordings")) === 0, 120);
  const { rows, bytes } = await agent.api("GET", "/results");
  assert.deepEqual(rows.map(({ stop_reason }) => stop_reason), Array(2).fill("data-limit"));
  assert.ok(bytes <= limit, `the folder holds ${bytes} bytes`);
  for (const { id } of rows) await agent.api("DELETE", `/results/${id}`);
  assert.match(diagnosis(await agent.api("POST", "/results", { pid }), "data-limit").message, /is 20.0.kB/);
});

test("an upload holds its room while it lasts, and leaves nothing when the agent is killed", async (scratch) => {
  knownResult(scratch);
  const body = fs.readFileSync(scratch.path("r.hotline"));
  const agent = await Agent.start(scratch, ["--results", "results", "--results-limit", "1M"]);
  const put = (headers) => agent.request("PUT", "/api/v1/results/r/file", { body, headers });
  const chunked = { "transfer-encoding": "chunked" };
  const slow = await beginUpload(agent, 1e6 - 10);
  for (const headers of [{}, chunked]) assertRefused(await put(headers), 507, "under way");
  slow.destroy();
  await waitFor("room", async () => (await put(chunked)).status === 201);

  await beginUpload(agent, 5e5);
  agent.process.kill("SIGKILL");
  await agent.process.exited;
  assert.deepEqual(fs.readdirSync(scratch.path("results")), ["r.hotline"]);
});

test("a decompression bomb is refused, and costs little memory", async (scratch) => {
  knownResult(scratch);
  const head = fs.readFileSync(scratch.path("r.hotline"));
  const frame = (input) => scratch.run(["zstd", "-1", `--stream-size=${input.length}`], { input, encoding: "buffer" }).stdout;
  const version = Buffer.from([8, 1]);
  const columns = [3, 4, 5, 6, 7].map((number) => field(number, Buffer.alloc(200_000, 1)));
  const agent = await Agent.start(scratch, ["--results", "results", "--cache-limit", "50M"]);
  for (const [chunk, cause] of [
    [Buffer.alloc(32 << 20), "expands"],
    [Buffer.concat([version, field(999, Buffer.alloc(16 << 20))]), "expands"],
    [Buffer.concat([version, field(12, Buffer.concat([Buffer.from([8, 1]), ...columns]))]), "memory"],
  ]) {
    const body = Buffer.concat([head, ...Array(500).fill(frame(chunk))]);
    assert.ok(body.length < 1e6);
    assertRefused(await agent.request("PUT", "/api/v1/results/bomb/file", { body }), 413, cause);
  }
  const peakKilobytes = fs.readFileSync(`/proc/${agent.process.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1];
  assert.ok(peakKilobytes < 250_000, `the agent took ${peakKilobytes} kB`);
  assert.deepEqual(fs.readdirSync(scratch.path("results")), []);
});

test("recordings, uploads and the folder have limits, and nothing is deleted for them", async (scratch) => {
  knownResult(scratch);
  const { pid } = scratch.start(["sleep", 170]);
  const agent = await Agent.start(scratch, ["--max-recordings", 2, "--upload-limit", "100K", "--results-limit", "1M"]);
  const replies = await Promise.all([1, 2, 3].map(() => agent.request("POST", "/api/v1/results", { body: { pid } })));
  const [first, second, refused] = replies.sort((a, b) => a.status - b.status);
  assertRefused(refused, 503, "2 recordings");
  assert.notEqual(first.json.id, second.json.id);
  assertRefused(await agent.request("DELETE", `/api/v1/results/${first.json.id}`), 409, "being recorded");
  await agent.api("POST", `/results/${first.json.id}/stop`);
  await agent.api("POST", `/results/${await agent.record({ pid })}/stop`);

  for (const headers of [{}, { "transfer-encoding": "chunked" }])
    assertRefused(await agent.request("PUT", "/api/v1/results/big/file", { body: Buffer.alloc(200_000), headers }), 413, "100000");
  fs.writeFileSync(scratch.path("filler.hotline"), Buffer.alloc(1_000_000));
  assertRefused(await agent.request("POST", "/api/v1/results", { body: { pid } }), 507, "limit");
  assertRefused(await agent.request("PUT", "/api/v1/results/new/file", { body: fs.readFileSync(scratch.path("r.hotline")) }), 507, "limit");
  assert.equal((await agent.api("GET", "/results")).rows.length, 5);
});

test("an upload that would not fit in memory is refused", async (scratch) => {
  knownResult(scratch, "large", 50_000);
  const body = fs.readFileSync(scratch.path("large.hotline"));
  const agent = await Agent.start(scratch, ["--results", "results", "--cache-limit", "1M"]);
  assert.ok(body.length < 1e6);
  assertRefused(await agent.request("PUT", "/api/v1/results/large/file", { body }), 413, "memory");
  assert.deepEqual((await agent.api("GET", "/results")).rows, []);
});

test("large replies that nobody reads do not pile up", async (scratch) => {
  const lines = Array.from({ length: 3000 }, (_, n) => `${`${"x".repeat(200)};`.repeat(40)}leaf_${n} 1\n`);
  fs.writeFileSync(scratch.path("wide.folded"), lines.join(""));
  scratch.hotline(["import", "wide.folded", "-o", "r.hotline"]);
  const agent = await Agent.start(scratch, ["--cache-limit", "30M"]);
  const path = "/api/v1/results/r/export?format=folded";
  const stalled = await connect(agent);
  stalled.once("data", () => stalled.pause());
  stalled.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${agent.token}\r\n\r\n`);
  await waitFor("the start of the reply", () => stalled.received.startsWith("HTTP/1.1 200"));
  assertRefused(await agent.request("GET", path), 503, "large replies");
  assert.equal((await agent.api("GET", "/results/r/summary")).samples, 3000);
  stalled.destroy();
  await waitFor("a whole export", async () => (await agent.request("GET", path)).body.length > 24e6);
});

test("connections have a limit, and those with no token give way", async (scratch) => {
  const agent = await Agent.start(scratch, ["--max-connections", 2]);
  const client = await agent.live();
  const stranger = await connect(agent);
  const newcomer = await waitFor("a place", () => agent.live().catch(() => null));
  await stranger.ended;
  assertRefused(await agent.request("GET", "/api/v1/host"), 503, "2 connections");
  assert.deepEqual([client.readyState, newcomer.readyState], [client.OPEN, client.OPEN]);
});

test("a request that never ends is cut off, but not a slow answer or a quiet websocket", async (scratch) => {
  const agent = await Agent.start(scratch, ["--idle-timeout", "2s"]);
  const { pid } = scratch.start(["sleep", 170]);
  const client = await agent.live();
  const slow = agent.api("POST", `/profile?pid=${pid}&duration=2.5`);
  const dripping = await connect(agent);
  dripping.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: ");
  const drip = setInterval(() => dripping.write("x"), 100);
  await dripping.ended;
  clearInterval(drip);
  assert.equal((await slow).state, "finished");
  assert.equal(client.readyState, client.OPEN);
});
