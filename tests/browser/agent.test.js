// Recording, managing results, and what the viewer does when the agent refuses or goes away.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

import { Agent } from "../support/agent.js";
import { assertNear, HOTLINE, NEEDS_ROOT, waitFor } from "../support/hotline.js";
import { agentInNamespace } from "../support/serving.js";
import { journeys } from "./viewer.js";

const READ_TOKEN = "a-token-that-only-reads-0123456789";

function prepare(scratch) {
  scratch.record(["--", scratch.build("shares"), 0.25]);
  fs.writeFileSync(scratch.path("read-token"), READ_TOKEN, { mode: 0o600 });
}

/** Offers the agent below /hotline/ on another port of loopback, by a link that can be cut and restored. */
async function tunnel(agent) {
  const sockets = new Set();
  const server = net.createServer((near) => {
    const far = net.connect(agent.port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    const unprefixed = (_, method, prefix) => `${method} ${prefix ? "/" : "/outside-the-prefix/"}`;
    near.on("data", (bytes) =>
      far.write(bytes.toString("latin1").replace(/^(GET|POST) \/(hotline\/)?/, unprefixed), "latin1"),
    );
    near.on("end", () => far.end());
    far.pipe(near);
  });
  const listen = (port) => once(server.listen(port, "127.0.0.1").unref(), "listening");
  await listen(0);
  const { port } = server.address();
  const cut = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port, cut, restore: () => listen(port) };
}

const serve = (scratch) => Agent.start(scratch, ["--allow-launch", "--read-token-file", "read-token"]);

journeys("the agent", { prepare, serve }, (journey) => {
  journey("a process is picked, recorded, paused, marked and stopped", async (viewer, scratch) => {
    const { page } = viewer;
    const target = scratch.start(["./shares", 600]);
    await viewer.visit();
    await viewer.control("searchbox", "Search processes").fill(`shares ${target.pid}`);
    await viewer.control("link", `Record shares ${target.pid}`).click();
    await viewer.control("textbox", "Duration").fill("10m");
    await viewer.sees(`hotline record --pid ${target.pid} --duration 10m`);
    await viewer.control("button", "Start recording").click();
    await viewer.control("progressbar", "Progress").waitFor();
    await viewer.control("progressbar", "Data used").waitFor();

    await page.setViewportSize({ width: 1440, height: 440 });
    await viewer.tab("Hotspots");
    await viewer.begins("Hotspots", ["parse"]);
    await viewer.select("Hotspots", "parse");
    const scrolled = await viewer.table("Hotspots").evaluate((table) => ((table.scrollTop = 9), table.scrollTop));
    assert.equal(scrolled, 9);
    const earlier = await viewer.row("Hotspots", "parse").innerText();
    await waitFor("new figures", async () => (await viewer.row("Hotspots", "parse").innerText()) !== earlier);
    assert.equal(await viewer.table("Hotspots").evaluate((table) => table.scrollTop), scrolled);
    assert.match(await viewer.selected("Hotspots").innerText(), /^parse/);
    await page.getByRole("complementary").getByText("load", { exact: true }).first().waitFor();

    await viewer.control("textbox", "Name of the mark").fill("<b>warm");
    await viewer.control("button", "Mark").click();
    await page.locator(".mark", { hasText: "<b>warm" }).waitFor({ state: "attached" });
    await viewer.control("button", "Pause").click();
    await page.locator(".pause").waitFor({ state: "attached" });
    await viewer.control("button", "Resume").click();
    await viewer.control("button", "Pause").waitFor();
    await viewer.assertAccessible();
    await viewer.control("button", "Stop").click();
    await viewer.control("region", "Recording").waitFor({ state: "detached" });
    await viewer.agent.finished((await viewer.place()).result);
    target.kill();
  });

  journey(
    "both lines that the form offers work in a shell, and a refusal stays by the form",
    async (viewer, scratch) => {
      viewer.expectError(/status of 400/);
      await viewer.visit({ page: "record", kind: "command", target: `sh -c 'mktemp "it ran.XXXXXX"'`, rate: "fast" });
      await viewer.control("button", "Start recording").click();
      await viewer.page.getByRole("alert").getByText(/fast/).first().waitFor();
      await viewer.control("textbox", "Rate (Hz)").fill("500");
      await viewer.control("searchbox", "Search events").fill("page-faults");
      await viewer.page.getByRole("checkbox", { name: /^page-faults/ }).check();
      await viewer.sees("--event page-faults --rate 500");
      const env = {
        ...process.env,
        HOTLINE_TOKEN: viewer.agent.token,
        PATH: `${path.dirname(HOTLINE)}:${process.env.PATH}`,
      };
      for (const line of await viewer.page.locator(".lines code").allTextContents())
        scratch.run(["sh", "-c", line], { env });
      await waitFor(
        "both runs",
        () => fs.readdirSync(scratch.folder).filter((name) => name.startsWith("it ran.")).length === 2,
      );
    },
  );

  journey(
    "an idle target is explained while it is recorded, below a path prefix and across a dropped link",
    async (viewer, scratch) => {
      viewer.expectError(/net::ERR_|WebSocket/);
      const link = await tunnel(viewer.agent);
      const id = await viewer.agent.record({ pid: scratch.start(["sleep", 600]).pid });
      await viewer.page.goto(
        viewer.agent
          .viewer({ result: id, view: "hotspots" })
          .replace(`:${viewer.agent.port}/`, `:${link.port}/hotline/`),
      );
      await viewer.sees("target-idle");
      await viewer.control("progressbar", "Data used").waitFor();
      link.cut();
      await viewer.sees("Reconnecting");
      await viewer.agent.api("POST", `/results/${id}/stop`);
      await link.restore();
      await viewer.page.getByText("Reconnecting").waitFor({ state: "detached" });
      await viewer.control("region", "Recording").waitFor({ state: "detached" });
      link.cut();
    },
  );

  journey("a result is downloaded, uploaded, and deleted only after confirmation", async (viewer, scratch) => {
    const { page } = viewer;
    const upload = (name, buffer) =>
      page.locator("input[type=file]").setInputFiles({ name, buffer, mimeType: "application/octet-stream" });
    await viewer.visit();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      viewer.control("button", "Download r").click(),
    ]);
    const bytes = fs.readFileSync(await download.path());
    assert.deepEqual(bytes, fs.readFileSync(scratch.path("r.hotline")));
    await upload(download.suggestedFilename(), bytes);
    await viewer.control("button", "Delete r-2").click();
    await viewer.control("button", "Cancel").click();
    await viewer.control("button", "Delete r-2").click();
    assert.deepEqual(fs.readFileSync(scratch.path("r-2.hotline")), bytes);
    await viewer.control("button", "Delete").click();
    await viewer.control("link", "r-2").waitFor({ state: "detached" });
    assert.ok(!fs.existsSync(scratch.path("r-2.hotline")));

    viewer.expectError(/status of 4\d\d.*notes/);
    await upload("notes.hotline", Buffer.from("these are not samples"));
    await page.getByRole("alert").locator(".diagnosis").waitFor();
  });

  journey("a missing token, a refused one and a missing result each say what to do", async (viewer) => {
    const { page, agent } = viewer;
    const signIn = async (text) => {
      await page.getByLabel("Token").fill(text);
      await page.keyboard.press("Enter");
    };
    viewer.expectError(/status of 40[14]/);
    await page.goto(`${agent.base}/#result=r`);
    await viewer.sees("needs its token");
    await signIn("expired");
    await viewer.sees("does not accept this token");
    await viewer.assertAccessible();
    await signIn(agent.address);
    await viewer.begins("Top hotspots", ["parse"]);
    await viewer.visit({ result: "gone" });
    await viewer.sees("could not be loaded");
    await viewer.control("button", "Copy the fix").waitFor();
  });

  journey("a token that only reads is offered nothing that it cannot do", async (viewer) => {
    await viewer.visit({ token: READ_TOKEN });
    await viewer.sees("this token can only read");
    assert.ok(await viewer.control("button", "Delete r").isDisabled());
    assert.equal(await viewer.page.getByText(/^(New recording|Upload|Record)$/).count(), 0);
  });
});

const serveAlways = (scratch) =>
  agentInNamespace(scratch, ["--continuous", "--continuous-rate", 199, "--segment", "1s"]);

journeys("the continuous recording", { serve: serveAlways, ...NEEDS_ROOT }, (journey) => {
  journey("a stretch is picked on the strip, or by its time", { timezoneId: "Asia/Tokyo" }, async (viewer) => {
    const segments = async () => (await viewer.agent.api("GET", "/continuous")).rows;
    // Enough that the stretch before the one that is picked was recorded too.
    await waitFor("five segments", async () => (await segments()).length > 5);
    await viewer.visit();
    await viewer.control("link", "Continuous").click();
    await viewer.row("Top hotspots", "parse").waitFor();
    const usual = await viewer.place("since", "until");
    await viewer.drag(viewer.page.locator(".strip .u-over"), [0.6, 0.5], [0.72, 0.5]);
    const { since, until } = await viewer.place();
    assert.notEqual(since, usual.since);
    const kept = await segments();
    assert.ok(since > kept[0].since && until > since && until < kept.at(-1).until + 1, `${since} to ${until}`);
    await viewer.tab("Hotspots");
    await viewer.row("Hotspots", "shares").first().waitFor();
    await viewer.drag(viewer.control("application", "Time range"), [0.01, 0.4], [0.99, 0.4]);
    const { from, to } = await viewer.place("from", "to");
    assertNear("the seconds on the timeline", to - from, until - since, 0.3);
    await viewer.assertAccessible();
    const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" });
    const [chip, axis] = [".chip .clip", ".timeline .axis span"].map((each) => viewer.page.locator(each).first());
    assert.ok((await chip.innerText()).startsWith(clock(since)), await chip.innerText());
    assert.match(await axis.innerText(), /^\d\d:\d\d:\d\d/);

    viewer.expectError(/status of 422/);
    await viewer.control("link", "Compare").click();
    assert.equal((await viewer.place("before-until"))["before-until"], since);
    await viewer.row("Differences", "parse").waitFor();
    await viewer.page.goBack();
    await viewer.table("Hotspots").waitFor();
    await viewer.page.getByLabel("From").fill("2020-01-02T03:10");
    assert.equal(Number((await viewer.place()).since), Date.parse("2020-01-02T03:10+09:00") / 1000);
    await viewer.sees("what is kept");
  });
});
