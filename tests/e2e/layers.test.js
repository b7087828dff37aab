// Holds the includes to the layers that docs/architecture.md describes.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { ROOT } from "../support/hotline.js";

// A folder includes only itself and the folders after it on one of these lines.
const SHARED = ["result", "options", "events", "host", "diagnose", "base"];
const RECORD_SIDE = ["cli", "doctor", "import", "record", "capture", "naming", "runtimes", "symbols", "unwind", "process", "binary", ...SHARED];
const READ_SIDE = ["cli", "doctor", "server", "export", "views", "profile", ...SHARED];

function mayInclude(folder, other) {
  return [RECORD_SIDE, READ_SIDE].some((side) => side.includes(folder) && side.indexOf(other) >= side.indexOf(folder));
}

function sourcesIn(folder) {
  return fs.readdirSync(path.join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    if (entry.isDirectory()) return sourcesIn(name);
    return /\.[ch]$/.test(name) ? [name] : [];
  });
}

function includedFolders(file) {
  return [...fs.readFileSync(path.join(ROOT, file), "utf8").matchAll(/^#include "([^"/]+)\/.*"/gm)].map((found) => found[1]);
}

test("includes point only downwards, and the read side never includes the record side", () => {
  const includes = sourcesIn("agent").flatMap((file) => includedFolders(file).map((other) => [file, other]));
  assert.ok(includes.length > 100);
  assert.deepEqual(includes.filter(([file, other]) => !mayInclude(file.split("/")[1], other)), []);
  assert.ok(!mayInclude("views", "unwind") && !mayInclude("base", "result") && mayInclude("server", "base"));
});

test("the architecture page names every folder", () => {
  const page = fs.readFileSync(path.join(ROOT, "docs/architecture.md"), "utf8");
  const folders = fs.readdirSync(path.join(ROOT, "agent"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  assert.deepEqual(folders.map(({ name }) => name).filter((name) => !page.includes(`\`${name}/\``)), []);
});
