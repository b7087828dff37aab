import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { launchChromium } from "../browser/viewer.js";
import { foldedLines, importText } from "../support/formats.js";
import { assertNear, ROOT, share, test, through } from "../support/hotline.js";

const SPEEDSCOPE = path.join(ROOT, "tests/node_modules/speedscope/dist/release/index.html");

async function inBrowser(scratch, body) {
  const browser = await launchChromium(scratch);
  try {
    await body(await browser.newContext({ offline: true }));
  } finally {
    await browser.close();
  }
}

test("every format carries the recording to the tool that it is for", async (scratch, context) => {
  scratch.record(["--", scratch.build("shares"), 1]);
  const { parse } = scratch.hotspots();

  await context.test("folded", () => {
    const stacks = scratch.stacks();
    assertNear("parse", share(stacks, through("main", "load", "parse")), 0.6, 0.1);
    assert.equal(stacks.reduce((sum, stack) => sum + stack.count, 0), scratch.view("summary").samples);
    assert.equal(share(scratch.stacks(["--function", "store"]), through("main", "store")), 1);
    const empty = scratch.hotline(["export", "r", "--from", 500]);
    assert.deepEqual([empty.stdout, /filter-empty/.test(empty.stderr)], ["", true]);
  });

  await context.test("pprof, read by go tool pprof", () => {
    scratch.hotline(["export", "r", "-o", "r.pb.gz"]);
    const pprof = (...words) => scratch.run(["go", "tool", "pprof", "-unit=ms", ...words, "r.pb.gz"]).stdout;
    const top = pprof("-top", "-lines");
    assert.match(top, /File: shares\n/);
    assert.match(top, /parse .*shares\.c:9\n/);
    assertNear("parse's ms", Number(pprof("-top").match(/([\d.]+)ms .* parse\n/)[1]), parse.self_s * 1000, 0.1);
    assert.match(pprof("-tags"), /thread: .*\n.*shares/);
  });

  await context.test("pprof, imported again", () => {
    scratch.hotline(["import", "r.pb.gz", "-o", "again.hotline"]);
    assert.deepEqual(foldedLines(scratch, "again"), foldedLines(scratch, "r"));
    assert.equal(scratch.hotspots([], "again").parse.self_s, parse.self_s);
  });

  await inBrowser(scratch, async (browser) => {
    for (const file of ["r.speedscope.json", "r.perf.txt"]) {
      await context.test(`${file}, opened in speedscope`, async () => {
        scratch.hotline(["export", "r", "-o", file, "--function", "store"]);
        const page = await browser.newPage();
        await page.goto(`${pathToFileURL(SPEEDSCOPE)}#view=sandwich`);
        await page.setInputFiles("input[type=file]", scratch.path(file));
        await page.getByText("Sandwich").click();
        await page.getByRole("row").filter({ hasText: "checksum" }).first().waitFor();
        assert.doesNotMatch(await page.innerText("body"), /\bparse\b/);
      });
    }

    await context.test("html, which loads nothing else", async () => {
      scratch.hotline(["export", "r", "-o", "r.html"]);
      const page = await browser.newPage();
      const requests = [];
      page.on("request", (request) => requests.push(request.url()));
      const address = pathToFileURL(scratch.path("r.html"));
      await page.goto(`${address}#view=hotspots`);
      await page.getByText("checksum").first().waitFor();
      await page.goto(`${address}#view=source&function=parse`);
      await page.getByText("the hottest line").first().waitFor();
      assert.deepEqual(requests.filter((url) => !url.startsWith(address) && !url.startsWith("data:")), []);
    });
  });
});

test("hostile names stay text", (scratch) => {
  const names = ["</script><img src=x onerror=alert(1)>", '<!--"\\', "esc\x1b[2J"];
  importText(scratch, "r", names.map((name) => `main;${name} 1\n`).join(""));
  const exported = (format) => scratch.hotline(["export", "r", "--format", format]).stdout;
  assert.ok(!exported("folded").includes("\x1b"));
  assert.deepEqual(JSON.parse(exported("speedscope")).shared.frames.map((frame) => frame.name), ["main", ...names]);
  const data = exported("html").match(/id="hotline-data">([^<]*)<\/script>/)[1];
  assert.deepEqual(JSON.parse(data).views.hotspots.rows.map((row) => row.function).sort(), ["main", ...names].sort());
});

test("a refused or failed export says why, and destroys nothing", (scratch) => {
  importText(scratch, "r", "main;parse 3\n");
  const refusal = (...words) => scratch.hotline(["export", "r", ...words], { ok: false });
  fs.writeFileSync(scratch.path("earlier.txt"), "kept");
  fs.linkSync(scratch.path("r.hotline"), scratch.path("alias"));
  assert.match(refusal("--event", "cycles", "-o", "earlier.txt").stderr, /cycles/);
  assert.equal(fs.readFileSync(scratch.path("earlier.txt"), "utf8"), "kept");
  assert.deepEqual([refusal("-o", "alias").status, refusal("--format", "svg").status], [2, 2]);
  assert.match(refusal("-o", "/dev/full").stderr, /incomplete: No space/);
  assert.deepEqual(foldedLines(scratch, "r"), ["main;parse 3"]);
});
