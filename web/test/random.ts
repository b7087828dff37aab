import type { FlameNode } from "../src/logic/replies";

/** The same numbers from 0 to 1 on every run. */
export function seeded(seed: number): () => number {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

/** A tree in the order of a reply, whose top nodes together hold at most `total`. */
export function randomTree(random: () => number, total: number, depth = 0): FlameNode[] {
  const nodes: FlameNode[] = [];
  for (let id = 1, left = total; left > 1 && depth < 6 && random() < 0.8; id++) {
    const size = Math.ceil(left * random());
    left -= size;
    const node = {
      id,
      depth,
      function: `f${id}`,
      module: "app",
      kind: "user" as const,
      self: 0,
      total: size,
      total_samples: size,
    };
    nodes.push(node, ...randomTree(random, size, depth + 1));
  }
  return nodes;
}
