import assert from "node:assert/strict";
import fs from "node:fs";

import { Agent } from "../support/agent.js";
import { HOTLINE, NEEDS_ROOT, test, waitFor } from "../support/hotline.js";
import { assertRefused, blocksIn, freePort, knownResult, metric, selfSigned } from "../support/serving.js";

const TOKENS = ["--token-file", "full", "--read-token-file", "read"];

function writeTokens(scratch) {
  fs.writeFileSync(scratch.path("full"), "\uFEFFthe-full-token\r\n\r\n");
  fs.writeFileSync(scratch.path("read"), "the-read-token");
}

test("every request needs its token, which is never shown", async (scratch) => {
  knownResult(scratch);
  writeTokens(scratch);
  const agent = await Agent.start(scratch, TOKENS, { token: "the-full-token", env: { ...process.env, HOTLINE_LOG: "trace" } });
  const { paths } = await agent.api("GET", "/openapi.json");
  for (const [pattern, operations] of Object.entries({ ...paths, "/nowhere": { get: {} } })) {
    const path = pattern.replace("{id}", "r").replace("{view}", "summary");
    for (const [verb, operation] of Object.entries(operations)) {
      const method = verb.toUpperCase();
      for (const token of [null, "the-full-toke", "the-full-token2"])
        assert.equal((await agent.request(method, path, { token })).status, path === "/healthz" ? 200 : 401, path);
      const changes = (method !== "GET" && !path.endsWith("tickets")) || path.includes("pprof");
      if (changes) assertRefused(await agent.request(method, path, { token: "the-read-token" }), 403, "only read");
      assert.equal(operation["x-needs-full-token"] ?? false, changes, `${method} ${path}`);
    }
  }
  assert.equal((await agent.request("GET", "/api/v1/host", { token: "the-read-token" })).json.read_only, true);
  assertRefused(await agent.request("GET", `/api/v1/doctor?pid=${agent.process.pid}`, { token: "the-read-token" }), 403, "only read");
  const ownCommand = async (token) => (await agent.request("GET", "/api/v1/processes", { token })).json.rows.find(({ pid }) => pid === agent.process.pid).command;
  assert.match(await ownCommand("the-full-token"), /hotline serve --listen/);
  assert.equal(await ownCommand("the-read-token"), "hotline");
  const basic = { authorization: `basic ${Buffer.from("anyone:the-full-token").toString("base64")}` };
  assert.equal((await agent.request("GET", "/api/v1/host", { headers: basic })).json.read_only, false);
  assert.equal((await agent.request("GET", "/api/v1/host?token=the-full-token", { token: null })).status, 401);
  await assert.rejects(agent.live({ token: null }), /401/);
  assert.equal(await agent.stop(), 0);
  assert.ok(agent.log.includes("/api/v1/host") && !(agent.log + agent.address).includes("-token"), agent.log);
});

test("a ticket is good for reading, once", async (scratch) => {
  knownResult(scratch);
  const agent = await Agent.start(scratch);
  const ticket = async () => `?ticket=${(await agent.api("POST", "/tickets")).ticket}`;
  const status = async (method, path) => (await agent.request(method, path, { token: null })).status;
  const query = await ticket();
  assert.equal(await status("DELETE", `/api/v1/results/r${query}`), 401);
  assert.equal(await status("GET", `/api/v1/results/r/file${query}`), 200);
  assert.equal(await status("GET", `/api/v1/results/r/file${query}`), 401);
  assert.equal(await status("GET", `/debug/pprof/profile${await ticket()}&pid=${agent.process.pid}`), 403);
  (await agent.live({ token: null, query: await ticket() })).close();
});

test("other sites are kept out unless they are named", async (scratch) => {
  const agent = await Agent.start(scratch, ["--allow-origin", "https://Dash.test/", "--allow-host", "proxy.test"]);
  const get = (headers) => agent.request("GET", "/api/v1/host", { headers });
  assertRefused(await get({ host: `other.test:${agent.port}` }), 403, "other.test");
  for (const origin of ["https://other.test", "null", "http://127.0.0.1:1", "https://dash.test.other.test"])
    assertRefused(await get({ origin }), 403, origin);
  await assert.rejects(agent.live({ origin: "https://other.test" }), /403/);
  for (const headers of [{ host: "localhost:9000", origin: "http://localhost:9000" }, { host: "[::1]:1" }, { origin: "https://proxy.test" }]) {
    const reply = await get(headers);
    assert.deepEqual([reply.status, reply.headers["access-control-allow-origin"]], [200, undefined]);
  }
  const headers = { origin: "https://dash.test" };
  const preflight = await agent.request("OPTIONS", "/api/v1/results", { token: null, headers });
  assert.deepEqual([preflight.status, preflight.headers["access-control-allow-origin"]], [204, headers.origin]);
  assert.equal((await agent.request("GET", "/api/v1/results", { token: null, headers })).status, 401);

  const page = await agent.request("GET", "/", { token: null });
  assert.match(page.headers["content-security-policy"], /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  assert.equal(page.headers["set-cookie"], undefined);
});

test("a bad request is refused with its cause, and no request chooses a path", async (scratch) => {
  fs.mkdirSync(scratch.path("results"));
  knownResult(scratch, "outside");
  knownResult(scratch, "results/r");
  fs.symlinkSync("../outside.hotline", scratch.path("results/link.hotline"));
  scratch.run(["mkfifo", "results/pipe.hotline"]);
  const agent = await Agent.start(scratch, ["--results", "results"]);
  const { pid } = scratch.start(["sleep", 170]);
  for (const [body, status, words] of [
    ["{", 400, "not JSON"],
    ["[1]", 400, "not a JSON object"],
    [`{"pid": ${pid}, "pid": ${pid}}`, 400, "duplicate"],
    [`{"name": ${"[".repeat(9000)}`, 400, "nests"],
    [{ name: "x".repeat(300_000) }, 413, "limit"],
    [{}, 400, "no target"],
    [{ pid: "many" }, 400, "pid"],
    [{ pid: [] }, 400, "pid"],
    [{ pid: 1.5 }, 400, "pid"],
    [{ pid, duraton: 1 }, 400, "duraton"],
    [{ pid, duration: -1 }, 400, "duration"],
    [{ pid, duration: null }, 400, "duration"],
    [{ pid, "start-paused": "yes" }, 400, "start-paused"],
    [{ pid, analysis: "--output=x" }, 400, "--output=x"],
    ...["output", "cwd", "user", "symbols", "sources", "notify_fd"].map((name) => [{ pid, [name]: "x" }, 400, name]),
    [{ command: ["touch", "ran"] }, 403, "command"],
  ])
    assertRefused(await agent.request("POST", "/api/v1/results", { body }), status, words);

  for (const [path, status, words] of [
    ["/results/..%2Foutside/file", 400, "../outside"],
    ["/results/../file", 400, ".."],
    ["/results/r%00x/file", 400, "id"],
    ["/results/link/file", 404, "link"],
    ["/results/pipe/summary", 404, "pipe"],
    ["/diff?before=r&after=../outside", 400, "../outside"],
    ["/diff?before=r", 400, "after"],
    ["/results/r/hotspot", 404, "hotspot"],
    ["/results/r/hotspots?limt=3", 400, "limt"],
    ["/results/r/hotspots?limit=some", 400, "limit"],
    ["/results/r/hotspots?search=100%", 400, "search"],
    ["/results/r/export?format=doc", 400, "doc"],
    ["/results/r/stop", 405, "GET"],
    ["/live", 400, "websocket"],
  ])
    assertRefused(await agent.request("GET", `/api/v1${path}`), status, words);
  assertRefused(await agent.request("PUT", "/api/v1/results/..%2Fnew/file", { body: "x" }), 400, "../new");
  assertRefused(await agent.request("DELETE", "/api/v1/results/..%2Foutside"), 400, "../outside");
  assert.deepEqual(fs.readdirSync(scratch.path("results")).sort(), ["link.hotline", "pipe.hotline", "r.hotline"]);
});

test("a launched command gets no shell, no root and no secret", NEEDS_ROOT, async (scratch) => {
  const env = { ...process.env, HOTLINE_TOKEN: "from-the-environment", CLOUD_KEY: "secret" };
  const report = (file) => ["sh", "-c", `{ id -un; echo "$0"; env; } > ${file}`, "$(one word)"];
  for (const [user, words] of [["nobody", []], ["root", ["--launch-user", "root"]]]) {
    const agent = await Agent.start(scratch, ["--allow-launch", "--results", "results", ...words], { env, token: env.HOTLINE_TOKEN });
    await agent.finished(await agent.record({ command: report(user), env: ["GIVEN=yes"] }));
    const seen = fs.readFileSync(scratch.path(user), "utf8");
    assert.ok(seen.startsWith(`${user}\n$(one word)\n`) && seen.includes("GIVEN=yes"), seen);
    assert.ok(!seen.includes("HOTLINE_TOKEN") && seen.includes("CLOUD_KEY") === (user === "root"), seen);
    assertRefused(await agent.request("POST", "/api/v1/results", { body: { command: "ls -l" } }), 400, "command");
    assertRefused(await agent.request("POST", "/api/v1/results", { body: { command: ["./missing"] } }), 422, "missing");
  }
});

test("a launched command starts where its user can, with the agent's first limits, and outlives it", NEEDS_ROOT, async (scratch) => {
  fs.mkdirSync(scratch.path("private"), 0o700);
  const agent = await Agent.start(scratch, ["--allow-launch"], { cwd: scratch.path("private"), hotline: ["prlimit", "--nofile=777:", HOTLINE] });
  const script = 'for _ in $(seq 600); do [ -e "$0/go" ] || sleep 0.05; done; echo "$(pwd) $(ulimit -n)" > "$0/new"; mv "$0/new" "$0/seen"';
  await agent.record({ command: ["sh", "-c", script, scratch.folder] });
  assert.equal(await agent.stop(), 0);
  fs.writeFileSync(scratch.path("go"), "");
  await waitFor("the command", () => fs.existsSync(scratch.path("seen")));
  assert.equal(fs.readFileSync(scratch.path("seen"), "utf8"), "/ 777\n");
});

test("TLS covers requests and the websocket, through clients that come and go", async (scratch) => {
  const ca = selfSigned(scratch);
  const agent = await Agent.start(scratch, ["--tls-cert", "cert.pem", "--tls-key", "key.pem"], { ca });
  assert.match(agent.address, /^https:/);
  const client = await agent.live();
  await Promise.all(Array.from({ length: 30 }, async (_, n) => (await agent.live())[n % 2 ? "close" : "terminate"]()));
  await waitFor("one client", async () => (await metric(agent, "hotline_websocket_clients")) === 1);
  knownResult(scratch);
  await client.find({ result: "r", state: "finished" });
  assert.deepEqual((await agent.request("GET", "/api/v1/results/r/file")).body, fs.readFileSync(scratch.path("r.hotline")));
  assert.equal(await agent.stop(), 0);
});

test("the manual's nginx block serves it under a prefix", async (scratch) => {
  const agent = await Agent.start(scratch);
  const port = await freePort();
  const location = blocksIn("security.md", "nginx")[0].replace("7420", agent.port);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`).join(" ");
  fs.writeFileSync(
    scratch.path("nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${folders} server { listen 127.0.0.1:${port}; ${location} } }`,
  );
  scratch.start(["/usr/sbin/nginx", "-p", scratch.folder, "-e", "nginx.log", "-c", "nginx.conf"]);
  const origin = `http://127.0.0.1:${port}`;
  const proxied = Object.assign(new Agent(), { base: `${origin}/hotline`, token: agent.token });
  const page = await waitFor("nginx", () => proxied.request("GET", "/").catch(() => null));
  const files = [...page.text.matchAll(/(?:src|href)="(?!data:)([^"]+)"/g)].map((match) => new URL(match[1], `${proxied.base}/`).pathname);
  assert.deepEqual(files.sort(), ["/hotline/viewer.css", "/hotline/viewer.js"]);
  const client = await proxied.live({ origin });
  knownResult(scratch);
  await client.find({ result: "r", state: "finished" });
  assert.equal((await proxied.request("GET", "/api/v1/results/r/summary", { headers: { origin } })).json.samples, 400);
});

test("an unsafe or impossible start is refused", async (scratch) => {
  selfSigned(scratch);
  writeTokens(scratch);
  fs.writeFileSync(scratch.path("blank"), "\r\n");
  const { port } = await Agent.start(scratch);
  for (const [words, status, cause] of [
    [["--listen", "0.0.0.0:0"], 2, /in the clear/],
    [["--listen", "127.0.0.1"], 2, /port/],
    [["--listen", `127.0.0.1:${port}`], 1, /in use/],
    [["--tls-cert", "cert.pem"], 2, /go together/],
    [["--tls-cert", "key.pem", "--tls-key", "cert.pem"], 1, /cannot serve TLS/],
    [["--token-file", "blank"], 1, /blank is empty/],
    [["--token-file", "cert.pem"], 1, /one short line/],
    [["--token-file", "read", "--read-token-file", "read"], 2, /the same/],
    [["--allow-origin", "*"], 2, /allow-origin/],
    [["--results", "blank"], 1, /cannot keep results/],
  ]) {
    const done = scratch.hotline(["serve", "--listen", "127.0.0.1:0", ...words], { ok: false });
    assert.deepEqual([done.status, done.stdout], [status, ""], done.stderr);
    assert.match(done.stderr, cause);
  }
});
