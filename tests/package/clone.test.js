import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { assertNear, ROOT, test } from "../support/hotline.js";

const options = { timeout: 900_000, skip: !fs.existsSync(path.join(ROOT, ".git")) && "needs a git repository" };

test("a fresh clone installs, and what it installs works once the clone is gone", options, (scratch) => {
  scratch.run(["git", "clone", "--quiet", "--depth", 1, pathToFileURL(ROOT), "clone"]);
  // Unoptimised, to be quick, and with nothing handed down from the make that runs this test.
  const make = (target) => scratch.run(["env", "-u", "MAKEFLAGS", "make", "-C", "clone", target, "CFLAGS=-O0", "PREFIX=/opt/my tools", `DESTDIR=${scratch.path("stage")}`], { timeout: options.timeout });
  const installed = () => scratch.run(["find", "stage", "-type", "f"]).stdout;
  make("install");
  for (const name of ["bin/hotline", "share/man/man1/hotline.1", "share/bash-completion/completions/hotline", "share/zsh/site-functions/_hotline"]) {
    assert.ok(installed().includes(`stage/opt/my tools/${name}\n`), name);
  }
  assert.equal(scratch.run(["git", "-C", "clone", "status", "--porcelain"]).stdout, "");
  fs.cpSync(scratch.path("stage/opt/my tools"), scratch.path("prefix"), { recursive: true });
  make("uninstall");
  assert.equal(installed(), "");
  fs.rmSync(scratch.path("clone"), { recursive: true });

  const hotline = (...words) => scratch.run(["prefix/bin/hotline", ...words]).stdout;
  assert.match(hotline("--version"), /^hotline \d+\.\d+\.\d+\n$/);
  hotline("record", "--", scratch.build("shares"), 0.5);
  const [top] = JSON.parse(hotline("report", "--format", "json")).hotspots;
  assert.equal(top.function, "parse");
  assertNear("its share", top.self_share, 0.6, 0.12);
  assert.match(hotline("export", "--format", "html"), /<script>.{10000}/s);
});
