// A running `hotline serve`, and a client for it.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import readline from "node:readline";
import WebSocket from "ws";

import { HOTLINE, waitFor } from "./hotline.js";

export class Agent {
  /**
   * Serves the scratch folder on a free port of loopback, until the scratch is removed.
   * `token` is needed with --token-file, and `ca` with TLS.
   */
  static async start(scratch, words = [], { hotline = [HOTLINE], token, ca, ...options } = {}) {
    const command = [...hotline, "serve", "--listen", "127.0.0.1:0", ...words];
    const child = scratch.start(command, { stdio: ["ignore", "pipe", "pipe"], ...options });
    const agent = Object.assign(new Agent(), { process: child, ca, log: "" });
    child.stderr.on("data", (text) => (agent.log += text));
    const lines = readline.createInterface({ input: child.stdout });
    [agent.address] = await Promise.race([once(lines, "line"), once(child, "close")]);
    assert.equal(typeof agent.address, "string", `serve ended: ${agent.log}`);
    const url = new URL(agent.address);
    agent.base = url.origin;
    agent.port = Number(url.port);
    agent.token = token ?? new URLSearchParams(url.hash.slice(1)).get("token");
    return agent;
  }

  /** The viewer's address, as in viewer({ result: "r", view: "flame" }). */
  viewer(place = {}) {
    return `${this.base}/#${new URLSearchParams({ token: this.token, ...place })}`;
  }

  /** Gives { status, headers, body, text, json }. A body that is not text or bytes is sent as JSON. */
  async request(method, path, { body, token = this.token, headers = {}, signal } = {}) {
    const { protocol, hostname, port, pathname } = new URL(this.base);
    const sent = (protocol === "https:" ? https : http).request({
      method,
      hostname,
      port,
      path: pathname.replace(/\/$/, "") + path,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      ca: this.ca,
      agent: false,
      signal,
    });
    sent.end(body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    const [reply] = await once(sent, "response");
    sent.on("error", () => {}); // A refusal may come before the whole body has gone out.
    const bytes = Buffer.concat(await reply.toArray());
    const isJson = bytes.length && /json/.test(reply.headers["content-type"]) && !reply.headers["content-encoding"];
    const text = bytes.toString();
    return { status: reply.statusCode, headers: reply.headers, body: bytes, text, json: isJson ? JSON.parse(text) : undefined };
  }

  /** The JSON of a request below /api/v1 that must succeed. */
  async api(method, path, body) {
    const reply = await this.request(method, `/api/v1${path}`, { body });
    assert.ok(reply.status < 300, `${method} ${path} gave ${reply.status}: ${reply.text}`);
    return reply.json;
  }

  /** Starts a recording, and gives its id. */
  async record(options) {
    return (await this.api("POST", "/results", options)).id;
  }

  finished(id) {
    return waitFor(`end of ${id}`, async () => (await this.api("GET", `/results/${id}`)).state === "finished");
  }

  /** An open websocket. Its `messages` grow, and `find(fields)` waits for one that has these fields. */
  async live({ query = "", token = this.token, ...options } = {}) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const address = `${this.base.replace(/^http/, "ws")}/api/v1/live${query}`;
    const socket = new WebSocket(address, { headers, ca: this.ca, ...options });
    socket.messages = [];
    socket.on("message", (data) => socket.messages.push(JSON.parse(data)));
    const has = (fields) => (message) => Object.entries(fields).every(([key, value]) => message[key] === value);
    socket.find = (fields) => waitFor(JSON.stringify(fields), () => socket.messages.find(has(fields)));
    await once(socket, "open");
    socket.on("error", () => {}); // The agent is killed at the end of a test.
    return socket;
  }

  /** Sends SIGTERM, and gives the exit status. */
  stop() {
    this.process.kill("SIGTERM");
    return this.process.exited;
  }
}
