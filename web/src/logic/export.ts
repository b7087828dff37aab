// Answers a view's request from the replies that an HTML export holds. Filters are fixed at export;
// what is left to do here is paging, sorting, searching and walking into trees.
import { ratio } from "./format";
import { items, type Place } from "./place";
import type { Flame, FlameNode, Measured, Page, Timeline, Tree } from "./replies";
import { sorted } from "./sorting";

export interface Export {
  id: string;
  views: Partial<Record<string, object>>;
  functions: Record<string, Partial<Record<string, object>>>;
}

const contains = (name: string | undefined, text: string) => !!name?.toLowerCase().includes(text.toLowerCase());

function page(reply: Page<Measured>, query: Place): Page<Measured> {
  const found = reply.rows.filter((row) => !query.search || contains(row.name ?? row.function, query.search));
  const offset = Number(query.offset ?? 0);
  const rows = sorted(found, query.sort, query.reverse).slice(offset, offset + (Number(query.limit) || found.length));
  return { ...reply, rows, offset, row_count: found.length };
}

/** The nodes along a path, and those below its end. */
function descend(nodes: FlameNode[], path: number[]): { ancestors: FlameNode[]; rows: FlameNode[] } {
  const ancestors = [];
  let rows = nodes;
  for (const [depth, id] of path.entries()) {
    const start = rows.findIndex((node) => node.depth === depth && node.id === id);
    const end = rows.findIndex((node, index) => index > start && node.depth <= depth);
    if (!rows[start]) return { ancestors, rows: [] };
    ancestors.push(rows[start]);
    rows = rows.slice(start + 1, end < 0 ? undefined : end);
  }
  return { ancestors, rows: rows.map((node) => ({ ...node, depth: node.depth - path.length })) };
}

function flame(reply: Flame, { highlight, path }: Place): Flame {
  const nodes = reply.rows.map((node) => ({ ...node, matched: !!highlight && contains(node.function, highlight) }));
  let matched = 0;
  let insideMatchAt = Infinity;
  for (const node of nodes) {
    if (node.depth > insideMatchAt) continue;
    insideMatchAt = node.matched ? node.depth : Infinity;
    if (node.matched) matched += node.total;
  }
  return {
    ...reply,
    ...descend(nodes, items(path).map(Number)),
    matched_share: highlight ? ratio(matched, reply.total) : undefined,
  };
}

/** What was pruned at export cannot be opened. */
function tree(reply: Tree): Tree {
  return { ...reply, row_count: undefined, rows: reply.rows.map((node) => ({ ...node, more: false })) };
}

function aboutFunction(data: Export, view: string, name = ""): object | undefined {
  const rows = (data.views.hotspots as Page<Measured> | undefined)?.rows ?? [];
  const short = rows.find((row) => row.function_full === name)?.function;
  const key = [name, short].find((each) => each && Object.hasOwn(data.functions, each));
  return key ? data.functions[key]?.[view] : undefined;
}

export function answer(data: Export, view: string, query: Place): object | undefined {
  const reply = data.views[view] ?? aboutFunction(data, view, query.function);
  if (!reply) return undefined;
  if (view === "flame") return flame(reply as Flame, query);
  if (view === "timeline") return { ...reply, row_count: (reply as Timeline).lanes.length };
  if (["bottom-up", "top-down", "callers"].includes(view)) return tree(reply as Tree);
  return ["hotspots", "threads", "waits"].includes(view) ? page(reply as Page<Measured>, query) : reply;
}
