import assert from "node:assert/strict";
import fs from "node:fs";
import zlib from "node:zlib";

import { Agent } from "../support/agent.js";
import { test, waitFor } from "../support/hotline.js";
import { assertRefused, busyProcess, childrenOf, describedBy, knownResult, metric, runExamples } from "../support/serving.js";

test("every reply is as the description says, and each view is what report prints", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const { description, check } = await describedBy(agent);
  const unvisited = new Set(Object.keys(description.paths));
  const ask = async (method, pattern, { query = "", body, view } = {}) => {
    const template = `/api/v1${pattern}`;
    const reply = await agent.request(method, template.replace("{id}", "r000hs").replace("{view}", view) + query, { body });
    check(["paths", template, method.toLowerCase(), "responses", String(reply.status), "content", "application/json", "schema"], reply.json);
    unvisited.delete(template);
    return reply.json;
  };

  const request = { pid: [pid], duration: 60, "data-limit": "50MB", "no-sources": false };
  check(["components", "schemas", "RecordRequest"], request);
  assert.deepEqual(await ask("POST", "/results", { body: request }), { id: "r000hs", state: "recording", diagnostics: [] });
  await waitFor("samples", async () => (await ask("GET", "/results/{id}/{view}", { view: "hotspots" })).total_samples > 200);
  await ask("POST", "/results/{id}/mark", { body: { text: "halfway" } });
  for (const [verb, state] of [["pause", "paused"], ["resume", "recording"], ["stop", "finished"]]) {
    await ask("GET", "/results/{id}/status");
    assert.equal((await ask("POST", `/results/{id}/${verb}`)).state, state);
  }
  assert.equal((await ask("GET", "/results/{id}")).state, "finished");
  assert.equal((await ask("GET", "/results")).rows.length, 1);
  assert.equal((await ask("GET", "/processes")).rows.find((row) => row.pid === pid).command, "./shares 170");
  assert.equal((await ask("GET", "/host")).record_defaults.rate, 997);
  assert.equal((await ask("GET", "/continuous")).enabled, false);
  for (const pattern of ["/events", "/doctor", "/openapi.json"]) await ask("GET", pattern);
  await ask("POST", "/tickets");
  await ask("GET", "/diff", { query: "?before=r000hs&after=r000hs" });
  await ask("POST", "/profile", { query: `?pid=${pid}&duration=0.1` });
  const notJson = ["/healthz", "/api/v1/results/{id}/file", "/api/v1/results/{id}/export", "/api/v1/live", "/debug/pprof/profile", "/metrics"];
  assert.deepEqual([...unvisited], notJson);

  for (const view of description.components.schemas.ViewName.enum) {
    const reply = await ask("GET", "/results/{id}/{view}", { view, query: "?function=parse&limit=7" });
    assert.deepEqual(reply, scratch.view(view, ["--function", "parse", "--limit", 7], "r000hs"), view);
    if (description.components.schemas[`views.${view}`]) check(["components", "schemas", `views.${view}`], reply);
  }
  for (const format of ["text", "csv"]) {
    const { text } = await agent.request("GET", `/api/v1/results/r000hs/hotspots?format=${format}`);
    assert.equal(text, scratch.hotline(["report", "r000hs", "--view", "hotspots", "--format", format]).stdout);
  }
  assert.equal((await agent.api("GET", "/results/r000hs/summary")).marks[0].text, "halfway");
  const late = await agent.request("POST", "/api/v1/results/r000hs/pause");
  assert.equal(late.status, 409);
  check(["components", "schemas", "Error"], late.json);
  assert.ok(!JSON.stringify(description).includes("x-option-tables\":"), "a table was not filled in");
});

test("the examples in the manual work", async (scratch) => {
  const { pid } = busyProcess(scratch);
  assert.match(runExamples(scratch, "api.md", await Agent.start(scratch), pid), /parse/);
});

test("a finished result's replies are compressed and tagged, and follow the file", async (scratch) => {
  knownResult(scratch, "r", 50);
  knownResult(scratch, "other");
  const agent = await Agent.start(scratch);
  for (const path of ["/api/v1/results/r/hotspots", "/api/v1/results/r/export?format=folded", "/viewer.js"]) {
    const plain = await agent.request("GET", path, { headers: { "accept-encoding": "gzip;q=0" } });
    for (let round = 0; round < 2; round++) {
      const packed = await agent.request("GET", path, { headers: { "accept-encoding": "br, gzip" } });
      assert.equal(packed.headers["content-encoding"], "gzip", path);
      assert.equal(zlib.gunzipSync(packed.body).toString(), plain.text);
    }
    assert.equal((await agent.request("GET", path, { headers: { "if-none-match": plain.headers.etag } })).status, 304);
  }
  const before = await agent.request("GET", "/api/v1/results/r/hotspots");
  const headers = { "if-none-match": before.headers.etag };
  assert.equal((await agent.request("GET", "/api/v1/results/r/hotspots?limit=1", { headers })).json.rows.length, 1);
  fs.writeFileSync(scratch.path("r.hotline"), fs.readFileSync(scratch.path("other.hotline")));
  assert.equal((await agent.request("GET", "/api/v1/results/r/hotspots", { headers })).json.total_samples, 400);
});

test("a result goes out and comes back under any fair name, and outlives the agent", async (scratch) => {
  knownResult(scratch);
  const first = await Agent.start(scratch);
  const { body } = await first.request("GET", "/api/v1/results/r/file");
  assert.deepEqual(body, fs.readFileSync(scratch.path("r.hotline")));
  const name = 'größe "1" + 50%';
  const path = `/results/${encodeURIComponent(name)}`;
  assert.equal((await first.api("PUT", `${path}/file`, body)).id, name);
  assert.equal(fs.statSync(scratch.path(`${name}.hotline`)).mode & 0o077, 0);
  assertRefused(await first.request("PUT", `/api/v1${path}/file`, { body }), 409, "already");
  assertRefused(await first.request("PUT", "/api/v1/results/continuous/file", { body }), 409, "continuous recording");
  for (const bad of ["", "main;hot 3\n"]) {
    const reply = await first.request("PUT", "/api/v1/results/bad/file", { body: bad });
    assert.ok(reply.status >= 400 && reply.status < 500 && !reply.text.includes("/proc/"), reply.text);
  }
  assert.equal(await first.stop(), 0);

  const second = await Agent.start(scratch);
  assert.equal((await second.api("GET", `${path}/hotspots`)).rows[0].samples, 300);
  await second.api("DELETE", path);
  assertRefused(await second.request("GET", `/api/v1${path}/hotspots`), 404, name);
  assert.deepEqual(fs.readdirSync(scratch.folder).sort(), ["known.folded", "r.hotline"]);
});

test("a one-request profile keeps nothing, holds nobody up, and ends with its client", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const leaving = new AbortController();
  const slow = agent.request("POST", `/api/v1/profile?pid=${pid}&duration=1h`, { signal: leaving.signal });
  await waitFor("recorder", () => metric(agent, "hotline_recordings"));
  const table = await agent.api("POST", `/profile?pid=${pid}&duration=0.6&view=hotspots&search=parse`);
  assert.deepEqual([table.state, table.rows.map((row) => row.function)], ["finished", ["parse"]]);
  leaving.abort();
  await assert.rejects(slow);
  await waitFor("end of the recorders", () => childrenOf(agent.process.pid).length === 0);
  assertRefused(await agent.request("POST", "/api/v1/profile?pid=4194304"), 404, "4194304");
  assertRefused(await agent.request("POST", `/api/v1/profile?pid=${pid}&duration=1h&view=hotspot`), 400, "hotspot");
  assert.deepEqual(fs.readdirSync(scratch.folder), ["shares"]);
});

test("the cache stays within its limit", async (scratch) => {
  knownResult(scratch, "r0", 2000);
  const agent = await Agent.start(scratch, ["--cache-limit", "1K"]);
  await agent.api("GET", "/results/r0/summary");
  const one = await metric(agent, "hotline_cache_bytes");
  assert.ok(one > 0);
  for (let n = 1; n < 6; n++) {
    fs.copyFileSync(scratch.path("r0.hotline"), scratch.path(`r${n}.hotline`));
    assert.equal((await agent.api("GET", `/results/r${n}/summary`)).samples, 2400);
  }
  assert.equal(await metric(agent, "hotline_cache_bytes"), one);
  await agent.api("DELETE", "/results/r5");
  await waitFor("an empty cache", async () => (await metric(agent, "hotline_cache_bytes")) === 0);
});
