import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { pipeline } from "node:stream";

import { Agent } from "../support/agent.js";
import { HOTLINE, test, waitFor } from "../support/hotline.js";
import { busyProcess, childrenOf, freePort, selfSigned } from "../support/serving.js";

test("each command gives through an agent what it gives locally", async (scratch) => {
  const { pid } = busyProcess(scratch);
  const agent = await Agent.start(scratch, ["--results", "there", "--tls-cert", "cert.pem", "--tls-key", "key.pem"], { ca: selfSigned(scratch) });
  const env = { ...process.env, HOTLINE_TOKEN: agent.token };
  const remote = ["--agent", `${agent.base}/`, "--ca-file", "cert.pem"];

  const recorder = scratch.start([HOTLINE, "record", ...remote, "--pid", pid, "--start-paused", "--interval", "0.5ms", "-o", "copy.hotline"], { env });
  await waitFor("the recording", () => scratch.hotline(["ctl", "status", ...remote], { env, ok: false }).status === 0);
  scratch.hotline(["ctl", "resume", ...remote], { env });
  scratch.hotline(["ctl", "mark", "r000hs", "warm & ready", ...remote], { env });
  await waitFor("samples", async () => (await agent.api("GET", "/results/r000hs/status")).samples > 500);
  recorder.kill("SIGINT");
  assert.equal(await recorder.exited, 0);
  assert.deepEqual(fs.readFileSync(scratch.path("copy.hotline")), fs.readFileSync(scratch.path("there/r000hs.hotline")));
  assert.equal(scratch.view("summary", [], "copy").marks[0].text, "warm & ready");

  for (const words of [
    ["list"],
    ["report"],
    ["report", "r000hs", "--view", "hotspots", "--format", "json", "--from", "0.05", "--pid", `${pid},1`, "--limit", 0, "--group-by", "line"],
    ["report", "r000hs.hotline", "--view", "top-down", "--format", "csv", "--min-share", "0.1", "--fold-system", "--search", "a"],
    ["export", "r000hs", "--format", "folded", "--function", "load"],
  ])
    assert.equal(scratch.hotline([...words, ...remote], { env }).stdout, scratch.hotline(words, { cwd: scratch.path("there") }).stdout, words.join(" "));
});

test("a remote launch gives the command's status, and a refusal its cause", async (scratch) => {
  const agent = await Agent.start(scratch, ["--allow-launch"]);
  const launched = scratch.hotline(["record", "--agent", agent.address, "--", "sh", "-c", "exit 7"], { ok: false });
  assert.deepEqual([launched.status, launched.stdout], [7, ""], launched.stderr);
  assert.ok(launched.stderr.includes(`report --agent ${agent.base}/ r000hs`) && !launched.stderr.includes(agent.token), launched.stderr);

  fs.writeFileSync(scratch.path("wrong"), "wrong\r\n");
  const withToken = ["--token-file", "wrong"];
  for (const [words, cause] of [
    [["list", "--agent", agent.base], /no token/],
    [["list", "--agent", agent.base, ...withToken], /token is wrong/],
    [["list", "--agent", `http://127.0.0.1:${await freePort()}`, ...withToken], /unreachable/],
    [["list", "--agent", `127.0.0.1:${agent.port}`, ...withToken], /not an HTTP URL/],
    [["list", "--agent", `http://0.0.0.0:${agent.port}`, ...withToken], /in the clear/],
    [["report", "missing", "--agent", agent.address], /no result 'missing'/],
    [["export", "missing", "--agent", agent.address, "-o", "out"], /no result 'missing'/],
    [["record", "--agent", agent.address, "--pid", 4194304, "-o", "out"], /target-not-found/],
    [["record", "--agent", agent.address, "--symbols", ".", "--pid", agent.process.pid], /'symbols' cannot/],
  ]) {
    const done = scratch.hotline(words, { ok: false });
    assert.notEqual(done.status, 0);
    assert.match(done.stderr, cause);
    assert.ok(!done.stderr.includes(agent.token) && !fs.existsSync(scratch.path("out")), done.stderr);
  }
});

test("a remote recording fails if its recorder dies, and can be left if the agent is silent", async (scratch) => {
  const { pid } = scratch.start(["sleep", 170]);
  const agent = await Agent.start(scratch);
  const begin = async () => {
    const client = scratch.start([HOTLINE, "record", "--agent", agent.address, "--pid", pid], { stdio: ["ignore", "ignore", "pipe"] });
    client.log = "";
    client.stderr.on("data", (text) => (client.log += text));
    await waitFor("the recording", () => client.log.includes("recording into"));
    return client;
  };
  const bereft = await begin();
  process.kill(childrenOf(agent.process.pid)[0], "SIGKILL");
  assert.equal(await bereft.exited, 1);
  await waitFor("the cause", () => bereft.log.includes("recorder died"));

  const stuck = await begin();
  agent.process.kill("SIGSTOP");
  await waitFor("its end", () => !stuck.kill("SIGINT"));
  assert.equal(await stuck.exited, "SIGINT");
});

test("a remote recording rides out a break in the network", async (scratch, context) => {
  const { pid } = scratch.start(["sleep", 170]);
  const agent = await Agent.start(scratch);
  let connections = 0;
  const relay = net.createServer((socket) => {
    if ([2, 3].includes(++connections)) socket.destroy();
    else pipeline(socket, net.connect(agent.port, "127.0.0.1"), socket, () => {});
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  context.after(() => relay.close());
  const address = `http://127.0.0.1:${relay.address().port}/#token=${agent.token}`;
  assert.equal(await scratch.start([HOTLINE, "record", "--agent", address, "--pid", pid, "-d", 0.3, "-o", "r.hotline"]).exited, 0);
  assert.equal(scratch.view("summary").state, "finished");
});
