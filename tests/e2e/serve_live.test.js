import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";

import { Agent } from "../support/agent.js";
import { HOTLINE, test, waitFor } from "../support/hotline.js";
import { busyProcess, childrenOf, describedBy, knownResult, metric } from "../support/serving.js";

const about = (socket, result, type) => socket.messages.filter((each) => each.result === result && each.type === type);

test("many clients follow several recordings, wherever those began", async (scratch) => {
  knownResult(scratch, "old");
  const { pid } = busyProcess(scratch);
  const sleeper = scratch.start(["sleep", 170]);
  const agent = await Agent.start(scratch);
  const clients = await Promise.all(Array.from({ length: 20 }, () => agent.live()));
  const [client] = clients;
  const id = await agent.record({ pid, duration: "1h" });
  const shell = scratch.start([HOTLINE, "record", "-o", "shell.hotline", "--pid", sleeper.pid]);

  await client.find({ type: "diagnostic", result: "shell", code: "target-idle" });
  await waitFor("parse on top", () => about(client, id, "progress").at(-1)?.top[0]?.function === "parse");
  await agent.api("POST", `/results/${id}/pause`);
  await client.find({ result: id, state: "paused" });

  const late = await agent.live();
  await late.find({ result: id, state: "paused" });
  await late.find({ result: "shell", state: "recording" });
  await late.find({ result: "shell", code: "target-idle" });

  shell.kill("SIGKILL");
  await client.find({ result: "shell", state: "interrupted" });
  await agent.api("POST", `/results/${id}/stop`);
  await client.find({ result: id, state: "finished" });
  const { samples } = await agent.api("GET", `/results/${id}/summary`);
  await agent.api("DELETE", `/results/${id}`);
  for (const each of clients) {
    await each.find({ result: id, state: "deleted" });
    assert.deepEqual(about(each, id, "state").map(({ state }) => state), ["recording", "paused", "finished", "deleted"]);
    assert.equal(about(each, id, "progress").at(-1).samples, samples);
    assert.equal(about(each, "shell", "diagnostic").filter(({ code }) => code === "target-idle").length, 1);
  }
  assert.ok(!client.messages.some(({ result }) => result === "old"));
  const { check } = await describedBy(agent);
  for (const message of client.messages) check(["components", "schemas", "LiveMessage"], message);
});

test("a client that does not read is dropped, and one that does misses no state", async (scratch) => {
  knownResult(scratch);
  const agent = await Agent.start(scratch);
  const descriptors = () => fs.readdirSync(`/proc/${agent.process.pid}/fd`).length;
  const atRest = descriptors();
  const [reader, stalled] = [await agent.live(), await agent.live()];
  stalled.pause();
  for (let round = 0; (await metric(agent, "hotline_websocket_clients")) === 2; round++) {
    assert.ok(round < 100, "the stalled client is still there");
    const ids = Array.from({ length: 400 }, (_, n) => `${round}-${n}-`.padEnd(240, "x"));
    reader.messages.length = 0;
    for (const id of ids) fs.linkSync(scratch.path("r.hotline"), scratch.path(`${id}.hotline`));
    await waitFor("every state", () => reader.messages.filter(({ state }) => state === "finished").length === ids.length);
  }
  assert.equal(reader.readyState, reader.OPEN);
  reader.terminate();
  stalled.terminate();
  for (const name of fs.readdirSync(scratch.folder)) fs.rmSync(scratch.path(name));
  await waitFor("every descriptor closed", () => descriptors() <= atRest);
});

test("SIGTERM finishes recordings, answers those who wait and says goodbye", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const client = await agent.live();
  const id = await agent.record({ pid });
  const waiting = agent.request("POST", `/api/v1/profile?pid=${pid}&duration=1h`);
  await waitFor("two recorders", async () => (await metric(agent, "hotline_recordings")) === 2);
  const closed = once(client, "close");
  assert.equal(await agent.stop(), 0);
  assert.equal(scratch.view("summary", [], id).state, "finished");
  assert.equal((await waiting).json.state, "finished");
  assert.equal((await closed)[0], 1001);
  assert.deepEqual(client.messages.at(-1), { type: "state", result: id, state: "finished" });
});

test("the agent and a recorder each survive the other's death", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const first = await agent.record({ pid });
  process.kill(childrenOf(agent.process.pid)[0], "SIGKILL");
  await waitFor("interruption", async () => (await agent.api("GET", `/results/${first}/summary`)).state === "interrupted");
  await waitFor("the zombie to go", () => childrenOf(agent.process.pid).length === 0);

  const second = await agent.record({ pid });
  agent.process.kill("SIGKILL");
  await waitFor("a finished result", () => scratch.view("summary", [], second).state === "finished");
});
