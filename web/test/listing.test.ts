import assert from "node:assert/strict";
import test from "node:test";
import { highlight, highlightInstruction } from "../src/logic/highlight";
import { byHeat, sourceListing } from "../src/logic/listing";
import type { Token } from "../src/logic/markup";

const text = (tokens: Token[]) => tokens.map((token) => token.text).join("");

test("highlighting changes no text, and a comment reaches across lines", () => {
  const lines = ['/* <span class="x"> &amp;', "</span> */ if (a < b && c) return '\"';", "", "\tint x;"];
  for (const path of ["a.c", "/usr/include/c++/vector", "a.F90", "a.rs", "a.py", "a.unknown"]) {
    assert.deepEqual(highlight(path, lines).map(text), lines);
  }
  const [comment, ...code] = highlight("a.c", lines)[1] ?? [];
  assert.equal(comment?.kind, "comment");
  assert.ok(code.some((token) => token.text === "return" && token.kind === "keyword"));
});

test("an instruction's numbers stand out, but not those in a register's name", () => {
  const tokens = highlightInstruction("mov r10, [rax + 0x18]");
  assert.equal(text(tokens), "mov     r10, [rax + 0x18]");
  assert.deepEqual(
    tokens.filter(({ kind }) => kind === "number").map((token) => token.text),
    ["0x18"],
  );
});

test("a listing names each file, marks gaps, and ranks its hot lines", () => {
  const row = (file: string, line: number, self: number, total: number) => ({ file, line, self, total, text: "x" });
  const entries = sourceListing([row("a.c", 1, 0, 9), row("a.c", 2, 0, 0), row("a.c", 9, 2, 2), row("b.h", 10, 3, 3)]);
  assert.deepEqual(
    entries.map(({ tokens }) => text(tokens)),
    ["a.c", "x", "x", "⋯", "x", "b.h", "x"],
  );
  assert.deepEqual(
    byHeat(entries).map(({ key }) => key),
    ["b.h:10", "a.c:9", "a.c:1"],
  );
});
