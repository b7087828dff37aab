import type { Segment } from "./agent";
import { ratio } from "./format";

/** Segments that end and begin within this many seconds of each other have no gap between them. */
const SEAM_S = 2;

/** CPUs in use over time, as steps: each value holds until the next time, and null is a gap in the recording. */
export function loadSteps(segments: Segment[]): { times: number[]; values: (number | null)[] } {
  const edges = [...new Set(segments.flatMap(({ since, until }) => [since, until]))].sort((one, other) => one - other);
  const changes = new Map(edges.map((time) => [time, { load: 0, open: 0 }]));
  for (const { since, until, cpu_s } of segments) {
    for (const [time, sign] of [
      [since, 1],
      [until, -1],
    ] as const) {
      const change = changes.get(time) ?? { load: 0, open: 0 };
      change.load += sign * ratio(cpu_s, until - since);
      change.open += sign;
    }
  }
  const steps = { times: [] as number[], values: [] as (number | null)[] };
  const add = (time: number, value: number | null) => {
    steps.times.push(time);
    steps.values.push(value);
  };
  let [load, open] = [0, 0];
  for (const [index, time] of edges.entries()) {
    const before = load;
    load += changes.get(time)?.load ?? 0;
    open += changes.get(time)?.open ?? 0;
    const next = edges[index + 1];
    add(time, open ? Math.max(0, load) : before);
    if (!open && next !== undefined && next - time > SEAM_S) add((time + next) / 2, null);
  }
  return steps;
}
