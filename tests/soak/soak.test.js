// The agent under abuse: it must lose no result, leave no zombie, and end no larger than it began.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import { Agent } from "../support/agent.js";
import { sleep, test, waitFor } from "../support/hotline.js";
import { startActs } from "../support/recorder.js";
import { childrenOf } from "../support/serving.js";

const SECONDS = Number(process.env.SOAK_SECONDS ?? 10);
const VIEWS = ["summary", "hotspots", "bottom-up", "top-down", "flame", "threads", "timeline", "modules"];

/** One of each kind of abuse. Adds what it records to `states`, with the state that it must end in. */
async function abuse(agent, pid, round, states) {
  const sockets = await Promise.all([agent.live(), agent.live()]);
  sockets[0].pause();
  const killed = await agent.record({ pid, capture: "perf" });
  const [recorder] = childrenOf(agent.process.pid);
  const stopped = await agent.record({ pid, analysis: round % 2 ? "threading" : "hotspots" });
  await sleep(150 + ((round * 97) % 300));
  process.kill(Number(recorder), "SIGKILL");
  const read = (id) => VIEWS.map((view) => agent.api("GET", `/results/${id}/${view}`));
  await Promise.all([...read(stopped), ...read(killed), agent.api("POST", `/results/${stopped}/mark`, { text: "soak" })]);
  await agent.api("POST", `/results/${stopped}/stop`);
  states.set(killed, "interrupted").set(stopped, "finished");

  const { body } = await agent.request("GET", `/api/v1/results/${stopped}/file`);
  await agent.api("PUT", "/results/copy/file", body);
  await Promise.all(read("copy"));
  await agent.api("DELETE", "/results/copy");

  const quitter = net.connect(agent.port, "127.0.0.1").on("error", () => {});
  const head = `PUT /api/v1/results/half/file HTTP/1.1\r\nHost: 127.0.0.1:${agent.port}\r\nAuthorization: Bearer ${agent.token}`;
  quitter.write(`${head}\r\nContent-Length: 1000000\r\n\r\nnot all of it`, () => quitter.destroy());
  for (const socket of sockets) socket.terminate();
  await waitFor("the end of every child", () => childrenOf(agent.process.pid).length === 0);
}

async function checkAndDelete(agent, states) {
  const { rows } = await agent.api("GET", "/results");
  assert.deepEqual(new Map(rows.map(({ id, state }) => [id, state])), states);
  for (const id of states.keys()) await agent.api("DELETE", `/results/${id}`);
  states.clear();
}

function assertNoRaces(scratch) {
  const races = fs.readdirSync(scratch.folder).filter((name) => name.startsWith("race."));
  assert.equal(races.map((name) => fs.readFileSync(scratch.path(name), "utf8")).join(""), "");
}

test("recordings, kills, uploads and dying clients", { timeout: (SECONDS + 180) * 1000 }, async (scratch) => {
  const target = await startActs(scratch, [`churn=${SECONDS + 180}`]);
  const env = {
    ...process.env,
    G_SLICE: "always-malloc",
    TSAN_OPTIONS: `log_path=${scratch.path("race")} ignore_noninstrumented_modules=1 ignore_interceptors_accesses=1`,
  };
  const agent = await Agent.start(scratch, [], { env });
  const own = `/proc/${agent.process.pid}`;
  const descriptors = () => fs.readdirSync(`${own}/fd`).length;
  const megabytes = () => fs.readFileSync(`${own}/status`, "utf8").match(/RssAnon:\s+(\d+)/)[1] / 1000;
  const atRest = descriptors();

  const states = new Map();
  const sizes = [];
  for (let round = 0, end = Date.now() + SECONDS * 1000; round < 4 || Date.now() < end; round++) {
    await abuse(agent, target.pid, round, states);
    await checkAndDelete(agent, states);
    assertNoRaces(scratch);
    sizes.push(megabytes());
  }
  await waitFor("descriptors to be closed", () => descriptors() <= atRest);
  const halfway = sizes[sizes.length >> 1];
  if (!process.env.UNDER_TSAN) assert.ok(sizes.at(-1) < halfway + 8, `memory went ${halfway} to ${sizes.at(-1)} MB`);
  assert.equal(await agent.stop(), 0);
  assertNoRaces(scratch);
});
