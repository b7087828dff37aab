// A tree that arrives in pieces. The first reply holds its top; opening a node whose children were
// left out asks for the branch at that node's path. A path is its nodes' ids, joined by commas.

export interface Branching {
  id: number | string;
  depth: number;
  more: boolean;
}

export interface Line<Node> {
  node: Node;
  path: string;
  level: number;
  /** Undefined for a leaf. */
  open?: boolean;
  /** The line stands for those children of `node` that its reply left out. */
  rest?: boolean;
}

const childPath = (parent: string, id: Branching["id"]) => (parent ? `${parent},${id}` : String(id));
export const parentPath = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf(",")));
const isBelow = (path: string, ancestor: string) => path.startsWith(`${ancestor},`);

/** The children of each path. `branches` maps a path to the nodes below it, each before its children. */
export function childrenByPath<Node extends Branching>(branches: Map<string, Node[]>): Map<string, Node[]> {
  const children = new Map<string, Node[]>();
  // A deeper branch knows more about its part of the tree, so it comes later and wins.
  for (const [root, nodes] of [...branches].sort(([one], [other]) => one.length - other.length)) {
    const paths = [root];
    const found = new Map<string, Node[]>([[root, []]]);
    for (const node of nodes) {
      const parent = paths[node.depth] ?? root;
      paths[node.depth + 1] = childPath(parent, node.id);
      found
        .set(parent, found.get(parent) ?? [])
        .get(parent)
        ?.push(node);
    }
    for (const [path, nodesHere] of found) children.set(path, nodesHere);
  }
  return children;
}

/** The lines on show, top to bottom. Iterative, since stacks may be thousands of frames deep. */
export function flatten<Node extends Branching>(
  children: Map<string, Node[]>,
  isOpen: (path: string) => boolean,
  complete: { has: (path: string) => boolean },
): Line<Node>[] {
  const lines: Line<Node>[] = [];
  const pending: Line<Node>[] = [];
  const queue = (parent: string, level: number) => {
    for (const node of [...(children.get(parent) ?? [])].reverse())
      pending.push({ node, path: childPath(parent, node.id), level });
  };
  queue("", 0);
  for (let line = pending.pop(); line; line = pending.pop()) {
    lines.push(line);
    const { node, path, level, rest } = line;
    if (!rest && (node.more || children.get(path)?.length)) line.open = isOpen(path);
    if (!line.open) continue;
    if (node.more && children.has(path) && !complete.has(path))
      pending.push({ node, path, level: level + 1, rest: true });
    queue(path, level + 1);
  }
  return lines;
}

// An address names only the deepest open nodes, since those above them are open too.

export const isOpenIn = (open: string[], path: string) => open.some((each) => each === path || isBelow(each, path));
export const opened = (open: string[], path: string) =>
  isOpenIn(open, path) ? open : [...open.filter((each) => !isBelow(path, each)), path];

export function closed(open: string[], path: string): string[] {
  const rest = open.filter((each) => each !== path && !isBelow(each, path));
  return parentPath(path) ? opened(rest, parentPath(path)) : rest;
}

/** Deep recursion would otherwise open without end. */
const LONGEST_CHAIN = 100;

/** Follows the heaviest child down from a path, for as long as it holds `share` of its parent's total. */
export function heaviestPath<Node extends Branching & { total: number }>(
  children: Map<string, Node[]>,
  start: string,
  total: number,
  share: number,
): string {
  for (let path = start, parentTotal = total, steps = 0; ; steps++) {
    const child = children
      .get(path)
      ?.reduce<Node | undefined>((most, node) => (most && most.total >= node.total ? most : node), undefined);
    if (!child || steps === LONGEST_CHAIN || child.total < share * parentTotal) return path;
    [path, parentTotal] = [childPath(path, child.id), child.total];
  }
}
