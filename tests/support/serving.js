// What the tests of the agent share.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import Ajv from "ajv/dist/2020.js";

import { Agent } from "./agent.js";
import { HOTLINE, ROOT } from "./hotline.js";

/** A process that computes, mostly in `parse`, until the scratch is removed. */
export function busyProcess(scratch) {
  if (!fs.existsSync(scratch.path("shares"))) scratch.build("shares");
  return scratch.start(["./shares", 170]);
}

/** Imports a result in which `hot` has three samples for each one of `cold`. */
export function knownResult(scratch, id = "r", functions = 0) {
  const more = Array.from({ length: functions }, (_, n) => `main;function_number_${n} 1\n`);
  fs.writeFileSync(scratch.path("known.folded"), `main;hot 300\nmain;cold 100\n${more.join("")}`);
  scratch.hotline(["import", "known.folded", "-o", `${id}.hotline`]);
}

/** An agent whose whole machine is a PID namespace with one busy process, whose pid there is 2, and `others`. */
export function agentInNamespace(scratch, words, others) {
  const script = `${scratch.build("shares")} 170 & ${others ? `${others} &` : ""} exec "$@"`;
  return Agent.start(scratch, words, { hotline: ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh", HOTLINE] });
}

export function childrenOf(pid) {
  const read = (tid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/task/${tid}/children`, "utf8");
    } catch {
      return ""; // The thread has ended.
    }
  };
  return fs.readdirSync(`/proc/${pid}/task`).flatMap((tid) => read(tid).split(" ").filter(Boolean).map(Number));
}

export function assertRefused(reply, status, words) {
  assert.equal(reply.status, status, reply.text);
  assert.ok(reply.json.error.message.includes(words), `${reply.text} lacks ${words}`);
  assert.ok(reply.json.error.code && reply.json.error.fix, reply.text);
}

/** Gives check(pointer, value), which holds a value to a schema in the agent's own description. */
export async function describedBy(agent) {
  const description = await agent.api("GET", "/openapi.json");
  const ajv = new Ajv({ strict: false, schemas: { api: description } });
  const check = (pointer, value) => {
    const validate = ajv.getSchema(`api#/${pointer.map((part) => encodeURIComponent(part.replaceAll("/", "~1"))).join("/")}`);
    assert.ok(validate, `nothing at ${pointer}`);
    assert.ok(validate(value), `${pointer}: ${ajv.errorsText(validate.errors)} in ${JSON.stringify(value).slice(0, 400)}`);
  };
  return { description, check };
}

export async function metric(agent, name) {
  const { text } = await agent.request("GET", "/metrics");
  return Number(text.match(new RegExp(`^${name} (.*)$`, "m"))[1]);
}

/** A bare connection to the agent. `received` grows, and `ended` settles when it is closed. */
export async function connect(agent) {
  const socket = net.connect(agent.port, "127.0.0.1");
  await once(socket, "connect");
  socket.received = "";
  socket.on("data", (bytes) => (socket.received += bytes)).on("error", () => {});
  socket.ended = new Promise((resolve) => socket.on("close", resolve));
  return socket;
}

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Makes cert.pem and key.pem for 127.0.0.1, and gives the certificate. */
export function selfSigned(scratch) {
  const words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test";
  scratch.run(["openssl", ...words.split(" "), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"]);
  return fs.readFileSync(scratch.path("cert.pem"));
}

/** The code blocks of one language in a page of the manual. */
export function blocksIn(page, language) {
  const text = fs.readFileSync(path.join(ROOT, "docs", page), "utf8");
  const blocks = [...text.matchAll(new RegExp("^```" + language + "\n(.*?)^```", "gms"))].map((match) => match[1]);
  assert.ok(blocks.length, `${page} has no ${language} example`);
  return blocks;
}

/** Runs a page's shell examples in order, and fails if any request does. */
export function runExamples(scratch, page, agent, pid) {
  const script = `set -e -o pipefail; curl() { command curl --silent --show-error --fail --noproxy '*' "$@"; }\n`;
  const env = { ...process.env, AGENT: agent.base, TOKEN: agent.token, PID: pid };
  return scratch.run(["bash", "-c", script + blocksIn(page, "sh").join("")], { env }).stdout;
}
