import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import zlib from "node:zlib";

import { Agent } from "../support/agent.js";
import { withCgroup } from "../support/cgroup.js";
import { NEEDS_ROOT, diagnosis, test, waitFor } from "../support/hotline.js";
import { agentInNamespace, assertRefused, blocksIn, busyProcess, childrenOf, describedBy, freePort, knownResult, metric, runExamples } from "../support/serving.js";

const QUICKLY = ["--continuous-rate", 199, "--segment", "1s"];
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

test("the continuous recording rotates, and a range is read across its files", NEEDS_ROOT, async (scratch) => {
  const agent = await agentInNamespace(scratch, ["--continuous", ...QUICKLY]);
  const strip = await waitFor("three segments", async () => {
    const reply = await agent.api("GET", "/continuous");
    return reply.rows.length > 3 && reply.rows.slice(0, 3).every(({ state }) => state === "finished") && reply;
  });
  (await describedBy(agent)).check(["components", "schemas", "Continuous"], strip);
  const [first, second, third] = strip.rows;
  assert.ok(second.since <= first.until && third.since <= second.until, "there is a gap between segments");

  const range = (since, until) => agent.api("GET", `/results/continuous/hotspots?since=${since}&until=${until}`);
  const middle = (second.since + second.until) / 2;
  const [whole, early, late] = await Promise.all([range(first.since, third.since), range(first.since, middle), range(middle, third.since)]);
  assert.equal(whole.rows.filter((row) => row.function === "parse").length, 1);
  assert.equal(early.total_samples + late.total_samples, whole.total_samples);
  assert.ok(whole.total_samples > first.samples && whole.total_samples <= first.samples + second.samples);
  assertRefused(await agent.request("GET", "/api/v1/results/continuous/summary?since=1000&until=2000"), 422, "what is kept");

  const sides = `before=continuous&before-since=${first.since}&before-until=${middle}&after=continuous&after-since=${middle}&until=${third.since}`;
  const { whole: compared } = await agent.api("GET", `/diff?${sides}`);
  assert.deepEqual([compared.before, compared.after], [early.total, late.total]);
  const inOneFile = `before=${second.id}&after=continuous&since=${middle}&until=${second.until}`;
  assert.ok((await agent.api("GET", `/diff?${inOneFile}`)).whole.before > 0);
  for (const path of [`${first.id}/file`, `continuous/file?until=${second.since - 0.001}`, `continuous/file?since=1&until=${first.since}`])
    assert.deepEqual((await agent.request("GET", `/api/v1/results/${path}`)).body, fs.readFileSync(scratch.path(`continuous/${first.id}.hotline`)), path);
  assertRefused(await agent.request("GET", `/api/v1/results/continuous/file?since=${first.since}`), 400, first.id);
  assertRefused(await agent.request("DELETE", `/api/v1/results/${first.id}`), 404, first.id);
  await assert.rejects(agentInNamespace(scratch, ["--continuous"]), /another agent/);
  assert.deepEqual((await agent.api("GET", "/results")).rows, []);
  assert.match(runExamples(scratch, "fleet.md", agent), /parse/);
});

test("a range says for how long nothing was recorded in it", async (scratch) => {
  fs.mkdirSync(scratch.path("continuous"));
  const start = Math.round(Date.now() / 1000) - 600;
  for (const since of [start, start + 100, start + 300]) {
    const name = `continuous/segment-${since}000-0`;
    knownResult(scratch, name);
    fs.utimesSync(scratch.path(`${name}.hotline`), since + 100, since + 100);
  }
  const agent = await Agent.start(scratch);
  assert.match(diagnosis(await agent.api("GET", "/results/continuous/hotspots"), "interrupted").message, /for 100 s/);
  const { diagnostics } = await agent.api("GET", `/results/continuous/hotspots?until=${start + 200}`);
  assert.ok(diagnostics.every(({ code }) => code !== "interrupted"));
});

test("old segments go by age and by size, users' results stay, and a dead recorder is replaced", NEEDS_ROOT, async (scratch) => {
  fs.mkdirSync(scratch.path("continuous"));
  const plant = (name, bytes, ageSeconds) => {
    const time = Date.now() / 1000 - ageSeconds;
    const file = scratch.path(`${name.replace("TIME", Math.round(time * 1000))}.hotline`);
    fs.writeFileSync(file, Buffer.alloc(bytes));
    fs.utimesSync(file, time, time);
    return file;
  };
  const kept = [plant("segment-TIME-0", 9, 9000), plant("continuous/mine", 9, 9000), plant("continuous/segment-TIME-0", 2e6, 100)];
  const tooMuch = plant("continuous/segment-TIME-0", 2e6, 200);
  const agent = await agentInNamespace(scratch, ["--continuous", "--keep", "1h", "--keep-size", "4M"]);
  await waitFor("deletion by size", () => !fs.existsSync(tooMuch));

  const tooOld = plant("continuous/segment-TIME-0", 9, 4000);
  const isRecorder = (pid) => fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("--system");
  process.kill(childrenOf(childrenOf(agent.process.pid)[0]).find(isRecorder), "SIGKILL");
  const states = async () => (await agent.api("GET", "/continuous")).rows.map(({ state }) => state).join();
  await waitFor("a new recorder", async () => (await states()) === "unreadable,interrupted,recording");
  assert.deepEqual([tooOld, ...kept].map(fs.existsSync), [false, true, true, true]);
  assert.equal(await metric(agent, "hotline_continuous_up"), 1);
});

// Takes what Pyroscope's PushRequest holds in its JSON form, after failing as `statuses` says.
async function pyroscopeStandIn(context, statuses) {
  const attempts = [];
  const server = http.createServer(async (request, reply) => {
    const status = statuses.shift() ?? 200;
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    attempts.push({ status, url: request.url, headers: request.headers, body });
    reply.writeHead(status, { "content-type": "application/json" }).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close());
  return { attempts, url: `http://127.0.0.1:${server.address().port}` };
}

test("pushes carry labels, survive an outage, and hold each sample once", NEEDS_ROOT, async (scratch, context) => {
  const { attempts, url } = await pyroscopeStandIn(context, [404]);
  fs.writeFileSync(scratch.path("auth"), "user:password\n");
  const push = ["--push", `${url}/`, "--push-interval", "1s", "--push-tenant", "team", "--push-label", "region=eu=1", "--push-auth-file", "auth"];
  const agent = await agentInNamespace(scratch, [...push, ...QUICKLY]);
  await waitFor("two batches", async () => (await metric(agent, "hotline_push_sent_total")) >= 2);
  assert.deepEqual(attempts[1].body, attempts[0].body);
  assert.match(agent.log, /answered 404/);
  const { host } = await agent.api("GET", "/host");
  process.kill(childrenOf(agent.process.pid)[0], "SIGTERM");
  assert.equal(await agent.process.exited, 0);

  const files = [];
  for (const { url, headers, body } of attempts.slice(1)) {
    assert.equal(url, "/push.v1.PusherService/Push");
    assert.deepEqual([headers["content-type"], headers["x-scope-orgid"], headers.authorization], ["application/json", "team", `Basic ${btoa("user:password")}`]);
    for (const series of body.series) {
      const { container, ...labels } = Object.fromEntries(series.labels.map(({ name, value }) => [name, value]));
      assert.notEqual(container, "");
      if (labels.service_name !== "shares") continue;
      assert.deepEqual(labels, { __name__: "process_cpu", service_name: "shares", host, region: "eu=1" });
      const profile = Buffer.from(series.samples[0].rawProfile, "base64");
      assert.ok(zlib.gunzipSync(profile).includes("main"));
      files.push(`${files.length}.pb.gz`);
      fs.writeFileSync(scratch.path(files.at(-1)), profile);
    }
  }
  const pushed = scratch.run(["go", "tool", "pprof", "-top", "-sample_index=0", ...files]).stdout;
  const recorded = fs.readdirSync(scratch.path("continuous")).map((name) => scratch.view("summary", ["--pid", 2], `continuous/${name}`));
  assert.equal(Number(pushed.match(/of (\d+) total/)[1]), sum(recorded, "total_samples"));
});

test("a full backlog drops its oldest batches, says so, and sends the newest", NEEDS_ROOT, async (scratch, context) => {
  const statuses = Array(1000).fill(503);
  const { attempts, url } = await pyroscopeStandIn(context, statuses);
  const agent = await agentInNamespace(scratch, ["--push", url, "--push-interval", "1s", "--push-backlog", 100, ...QUICKLY]);
  await waitFor("a dropped batch", () => metric(agent, "hotline_push_dropped_total"));
  statuses.length = 0;
  await waitFor("an empty backlog", async () => (await metric(agent, "hotline_push_sent_total")) && !(await metric(agent, "hotline_push_backlog_bytes")));
  assert.notDeepEqual(attempts.find(({ status }) => status === 200).body, attempts[0].body);
  assert.equal(agent.log.match(/backlog .* is full/g).length, 1);
});

test("chosen cgroups are recorded side by side, and a container is a label", NEEDS_ROOT, (scratch, context) => {
  const id = process.pid.toString(16).padEnd(64, "fee1");
  return withCgroup(`docker-${id}.scope`, context, (container, moveToContainer) =>
    withCgroup(`hotline-fleet-${process.pid}`, context, async (service, moveToService) => {
      const [first, second] = [1, 2, 3].map(() => busyProcess(scratch).pid);
      moveToContainer(first, true);
      moveToService(second, true);
      const { attempts, url } = await pyroscopeStandIn(context, [400]);
      const cgroups = ["--continuous-cgroup", container, "--continuous-cgroup", service];
      await assert.rejects(Agent.start(scratch, [...cgroups, "--continuous-cgroup", `${service}/`]), /overlap/);
      const agent = await Agent.start(scratch, [...cgroups, "--continuous-rate", 199, "--push", url, "--push-interval", "1s"]);
      const containers = () => attempts.flatMap(({ body }) => body.series.map(({ labels }) => labels.find(({ name }) => name === "container")?.value));
      await waitFor("both services", () => attempts.length > 1 && new Set(containers()).size === 2);
      assert.ok(containers().includes(id.slice(0, 12)));
      assert.equal(await metric(agent, "hotline_push_dropped_total"), 1);
      const { rows } = await agent.api("GET", "/results/continuous/threads");
      assert.deepEqual(rows.map(({ pid }) => pid).sort(), [first, second].sort());
      assert.equal(await agent.stop(), 0);
    }),
  );
});

test("go tool pprof scrapes a process", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const address = `http://:${agent.token}@127.0.0.1:${agent.port}/debug/pprof/profile?seconds=1&pid=${pid}`;
  const { stdout } = scratch.run(["go", "tool", "pprof", "-top", "-symbolize=none", address], { env: { ...process.env, PPROF_TMPDIR: scratch.folder } });
  assert.match(stdout, /% +parse$/m);
  assert.deepEqual((await agent.api("GET", "/results")).rows, []);
});

test("Prometheus scrapes the agent with the manual's configuration", async (scratch) => {
  knownResult(scratch);
  fs.writeFileSync(scratch.path("token"), "for-dashboards\n");
  const agent = await Agent.start(scratch, ["--read-token-file", "token"]);
  scratch.run(["promtool", "check", "metrics"], { input: (await agent.request("GET", "/metrics")).text });
  const job = blocksIn("fleet.md", "yaml")[0].replace("7420", agent.port).replace("/etc/prometheus/hotline-token", "token");
  fs.writeFileSync(scratch.path("prometheus.yml"), `global: { scrape_interval: 1s }\n${job}`);
  const address = `127.0.0.1:${await freePort()}`;
  scratch.start(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`]);
  const ask = () => fetch(`http://${address}/api/v1/query?query=hotline_results`).then((reply) => reply.json());
  const found = await waitFor("a scrape", async () => (await ask().catch(() => null))?.data?.result[0], 60);
  assert.equal(found.value[1], "1");
});
