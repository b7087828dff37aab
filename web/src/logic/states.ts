// What threads were doing in one bucket of a timeline.
import type { Series, Timeline } from "./replies";

export const STATE_NAMES = { running: "Running", spin: "Spinning", runnable: "Runnable", waiting: "Waiting" };
export type ThreadState = keyof typeof STATE_NAMES;

/** The states that occur, each apart from the others: a reply counts spinning as running too. */
export function statesAt(series: Series, bucket: number): [ThreadState, number][] {
  const value = (state: ThreadState) => series[state]?.[bucket] ?? 0;
  const states: [ThreadState, number][] = [
    ["running", value("running") - value("spin")],
    ["spin", value("spin")],
    ["runnable", value("runnable")],
    ["waiting", value("waiting")],
  ];
  return states.filter(([, amount]) => amount > 1e-9);
}

export const bucketAt = (reply: Timeline, time: number) => Math.floor((time - reply.from_s) / reply.bucket_s);
export const largest = (values: number[]) => values.reduce((most, value) => Math.max(most, value), 0);

/** The top of the scale for all threads together: whole CPUs, or the most events in a bucket. */
export function wholeScale(reply: Timeline): number {
  const peak = largest(reply.whole.running);
  if (reply.unit === "events") return peak || 1;
  return Math.max(1, Math.min(Math.ceil(peak - 0.25), Math.ceil(reply.usable_cpus) || Infinity));
}
