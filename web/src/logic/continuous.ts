import type { Segment } from "./agent";
import { ratio } from "./format";

/** A moment at which a segment begins or ends, and what that adds to the load. */
interface Edge {
  time: number;
  cpus: number;
  open: number;
}

/** A target's segments overlap a little, so that no sample is lost. Here each ends where the next begins. */
function edgesOf(segments: Segment[]): Edge[] {
  const nextBegins = new Map<string, number>();
  return [...segments].reverse().flatMap(({ since, until, target, cpu_s }) => {
    const cpus = ratio(cpu_s, until - since);
    const end = Math.min(until, nextBegins.get(target) ?? until);
    nextBegins.set(target, since);
    return [
      { time: since, cpus, open: 1 },
      { time: end, cpus: -cpus, open: -1 },
    ];
  });
}

/** CPUs in use over time, as steps: each value holds until the next time, and null is a gap in the recording. */
export function loadSteps(segments: Segment[]): { times: number[]; values: (number | null)[] } {
  const edges = edgesOf(segments).sort((one, other) => one.time - other.time);
  const steps = new Map<number, number | null>();
  let [load, open, held] = [0, 0, 0];
  for (const [index, edge] of edges.entries()) {
    load += edge.cpus;
    open += edge.open;
    const next = edges[index + 1]?.time;
    if (next === edge.time) continue;
    if (open) held = Math.max(0, load);
    steps.set(edge.time, held);
    if (!open && next) steps.set((edge.time + next) / 2, null);
  }
  return { times: [...steps.keys()], values: [...steps.values()] };
}
