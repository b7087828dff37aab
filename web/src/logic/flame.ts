// Places a flame graph's nodes, and finds the one under the pointer or beside another.
import { ratio } from "./format";

export interface Sized {
  id: number;
  depth: number;
  total: number;
}

/** `left` and `width` run from 0 to 1. The box of the whole, at level 0, has no node. */
export interface Box<Node> {
  node?: Node;
  parent?: Box<Node>;
  level: number;
  left: number;
  width: number;
  /** Above the node that is zoomed to. */
  ancestor: boolean;
}

/** Boxes by level, each level from left to right. */
export type Levels<Node> = Box<Node>[][];

export function layOut<Node extends Sized>(ancestors: Node[], nodes: Node[], total: number): Levels<Node> {
  const levels: Levels<Node> = [];
  let root: Box<Node> | undefined;
  for (const node of [undefined, ...ancestors]) {
    root = { node, parent: root, level: levels.length, left: 0, width: 1, ancestor: levels.length < ancestors.length };
    levels.push([root]);
  }
  const whole = ancestors.at(-1)?.total ?? total;
  const parents = [root];
  const nextLeft = [0];
  for (const node of nodes) {
    const left = nextLeft[node.depth] ?? 0;
    const level = ancestors.length + 1 + node.depth;
    const box = { node, parent: parents[node.depth], level, left, width: ratio(node.total, whole), ancestor: false };
    (levels[level] ??= []).push(box);
    parents[node.depth + 1] = box;
    nextLeft[node.depth] = left + box.width;
    nextLeft[node.depth + 1] = left;
  }
  return levels;
}

export function boxAt<Node>(levels: Levels<Node>, level: number, x: number): Box<Node> | undefined {
  return levels[level]?.find((box) => x >= box.left && x < box.left + box.width);
}

export function pathOf(box: Box<Sized>): string {
  const ids = [];
  for (let at: Box<Sized> | undefined = box; at?.node; at = at.parent) ids.push(at.node.id);
  return ids.reverse().join(",");
}

export function boxWithPath<Node extends Sized>(levels: Levels<Node>, path: string): Box<Node> | undefined {
  let box = levels[0]?.[0];
  for (const id of path ? path.split(",") : []) {
    const parent = box;
    box = parent && levels[parent.level + 1]?.find((each) => each.parent === parent && each.node?.id === Number(id));
  }
  return box;
}

/** Where an arrow key leads: up to the parent, down to the widest child, or along the level. */
export function neighbour<Node>(levels: Levels<Node>, box: Box<Node>, key: string): Box<Node> | undefined {
  const level = levels[box.level] ?? [];
  if (key === "ArrowUp") return box.parent;
  if (key === "ArrowLeft") return level[level.indexOf(box) - 1];
  if (key === "ArrowRight") return level[level.indexOf(box) + 1];
  if (key !== "ArrowDown") return undefined;
  return levels[box.level + 1]?.filter((each) => each.parent === box).sort((one, other) => other.width - one.width)[0];
}

/** Shortens a name to about `room` characters. The last part of a qualified name says the most, so it stays. */
export function shortened(name: string, room: number): string {
  if (name.length <= room) return name;
  if (room < 3) return "";
  const bare = name.replace(/<.*>/, "<…>");
  if (bare.length <= room) return bare;
  const last = bare.split("::").at(-1) ?? bare;
  return last.length <= room ? last : `${last.slice(0, room - 1)}…`;
}
