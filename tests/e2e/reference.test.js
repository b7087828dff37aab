import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { ROOT, test } from "../support/hotline.js";

function print(scratch, form, name) {
  fs.writeFileSync(scratch.path(name), scratch.hotline(["reference", form]).stdout);
}

test("docs/reference.md is what `make reference` prints", (scratch) => {
  assert.equal(fs.readFileSync(path.join(ROOT, "docs/reference.md"), "utf8"), scratch.hotline(["reference", "markdown"]).stdout);
});

test("the manual is sound roff, and has every option that --help has", (scratch) => {
  print(scratch, "man", "hotline.1");
  const { stdout, stderr } = scratch.run(["groff", "-man", "-ww", "-Tascii", "-P-cbu", "hotline.1"]);
  assert.equal(stderr, "");
  const commands = [...scratch.hotline(["--help"]).stdout.matchAll(/^ {2}([a-z]+) /gm)].map((found) => found[1]);
  assert.ok(commands.length > 5);
  for (const command of commands) {
    const section = stdout.split(`\nHOTLINE ${command.toUpperCase()}\n`)[1].split(/^\S/m)[0];
    for (const [, option] of scratch.hotline([command, "--help"]).stdout.matchAll(/^ {2}(?:-., | {4})(--[a-z-]+)/gm)) {
      assert.ok(option === "--help" || section.includes(option), `${command} ${option}`);
    }
  }
});

const COMPLETIONS = [
  ["expo", "export"],
  ["record --resume-a", "--resume-after"],
  ["record -a thr", "threading"],
  ["report --view bot", "bottom-up"],
  ["export --format=spe", "speedscope"],
  ["ctl pau", "pause"],
];

test("bash completes commands, options and their values", (scratch) => {
  print(scratch, "bash", "hotline.bash");
  const script = '. ./hotline.bash; COMP_WORDS=(hotline "$@"); COMP_CWORD=$#; _hotline; echo "${COMPREPLY[*]}"';
  for (const [typed, wanted] of [...COMPLETIONS, ["record -- ls --ra", ""]]) {
    assert.equal(scratch.run(["bash", "-c", script, "bash", ...typed.replace("=", " = ").split(" ")]).stdout.trim(), wanted);
  }
});

test("zsh completes the same at a real prompt", (scratch) => {
  print(scratch, "zsh", "_hotline");
  const script = `
    zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; hotline() { print -r -- "$*" >>completed }'
    for typed; zpty -w shell "hotline $typed"$'\\t'
    zpty -w shell exit
    zpty -r shell >/dev/null`;
  scratch.run(["zsh", "-f", "-c", script, "zsh", ...COMPLETIONS.map(([typed]) => typed)]);
  const lines = fs.readFileSync(scratch.path("completed"), "utf8").trim().split("\n");
  for (const [index, [, wanted]] of COMPLETIONS.entries()) assert.ok(lines[index].includes(wanted), lines[index]);
});
