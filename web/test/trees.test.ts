import assert from "node:assert/strict";
import test from "node:test";
import { answer } from "../src/logic/export";
import { boxAt, boxWithPath, layOut, neighbour, pathOf, shortened } from "../src/logic/flame";
import type { Flame } from "../src/logic/replies";
import { childrenByPath, closed, flatten, heaviestPath, isOpenIn, opened } from "../src/logic/tree";
import { randomTree, seeded } from "./random";

const node = (id: number, depth: number, total: number, more = false) => ({ id, depth, total, more });
const TOP = [node(1, 0, 10, true), node(2, 1, 6), node(3, 2, 1), node(4, 1, 3), node(11, 0, 2, true)];

test("only open nodes show their children, and a line stands for those left out", () => {
  const lines = flatten(childrenByPath(new Map([["", TOP]])), (path) => path === "1", new Set());
  const shown = lines.map(({ path, level, open, rest }) => `${level} ${rest ? "rest" : path} ${open}`);
  assert.deepEqual(shown, ["0 1 true", "1 1,2 false", "1 1,4 undefined", "1 rest undefined", "0 11 false"]);
});

test("a branch completes a node and keeps what was known below it", () => {
  const branches = new Map([
    ["1", [node(2, 0, 6, true), node(4, 0, 3), node(5, 0, 1)]],
    ["", TOP],
  ]);
  const children = childrenByPath(branches);
  assert.deepEqual([children.get("1")?.length, children.get("1,2")?.length], [3, 1]);
  assert.equal(heaviestPath(children, "", 0, 0.5), "1,2");
});

test("closing a node leaves those above it open, and an id is no prefix of another", () => {
  const open = opened(opened(["1"], "1,2,3"), "11");
  assert.deepEqual(open, ["1,2,3", "11"]);
  assert.deepEqual(closed(open, "1,2"), ["11", "1"]);
  assert.ok(!isOpenIn(closed(open, "1"), "1"));
});

test("a chain thousands of frames deep flattens, but does not open by itself", () => {
  const chain = Array.from({ length: 3000 }, (_, depth) => node(1, depth, 1));
  assert.equal(heaviestPath(childrenByPath(new Map([["", chain]])), "", 0, 0.5).split(",").length, 100);
  assert.equal(flatten(childrenByPath(new Map([["", chain]])), () => true, new Set()).length, 3000);
});

test("flame boxes lie inside their parents, never overlap, and are found again", () => {
  const random = seeded(2);
  let boxes = 0;
  for (let round = 0; round < 30; round++) {
    const levels = layOut([], randomTree(random, 1000), 1000);
    for (const box of levels.slice(1).flat()) {
      const { parent, left, width } = box;
      assert.ok(parent && left >= parent.left && left + width <= parent.left + parent.width + 1e-9);
      assert.equal(boxAt(levels, box.level, left + width / 2), box);
      assert.equal(boxWithPath(levels, pathOf(box)), box);
      assert.equal(neighbour(levels, box, "ArrowUp"), parent);
      boxes++;
    }
  }
  assert.ok(boxes > 1000);
});

test("an export zooms and searches its flame graph by itself, and counts recursion once", () => {
  const rows = [node(1, 0, 10), node(2, 1, 6), node(2, 2, 4), node(3, 1, 4), node(2, 2, 1)].map((row) => ({
    ...row,
    function: `F${row.id}`,
  }));
  const data = { id: "r", views: { flame: { rows, total: 10 } }, functions: {} };
  const zoomed = answer(data, "flame", { path: "1,3", highlight: "f2" }) as Flame;
  assert.equal(zoomed.matched_share, 0.7);
  assert.deepEqual(
    layOut(zoomed.ancestors, zoomed.rows, 10).map((level) => level.map((box) => box.width)),
    [[1], [1], [1], [0.25]],
  );
  assert.equal(answer(data, "source", { function: "constructor" }), undefined);
});

test("a long name keeps the part that says the most", () => {
  const name = "app::Table<std::string, int>::insert";
  assert.deepEqual(
    [40, 22, 8, 4, 2].map((room) => shortened(name, room)),
    [name, "app::Table<…>::insert", "insert", "ins…", ""],
  );
});
