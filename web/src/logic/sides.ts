// What the Compare page compares: on each side a result, and the part of it that counts.
import { CONTINUOUS } from "./agent";
import type { Changes, Place } from "./place";

export type Side = "before" | "after";

const BOUNDS = ["from", "to", "since", "until"] as const;
export type Bound = (typeof BOUNDS)[number];
type Part = Partial<Record<Bound | "result", string | number>>;

/** Under the API's names. What the part does not give is cleared. */
export function onSide(side: Side, part: Part): Changes {
  return { [side]: part.result, ...Object.fromEntries(BOUNDS.map((bound) => [`${side}-${bound}`, part[bound]])) };
}

export function partOf(place: Place, side: Side): Part {
  return { result: place[side], ...Object.fromEntries(BOUNDS.map((bound) => [bound, place[`${side}-${bound}`]])) };
}

const sides = (before: Part, after: Part) => ({ ...onSide("before", before), ...onSide("after", after) });
export const bothSides = (place: Place) => sides(partOf(place, "before"), partOf(place, "after"));
export const swapped = (place: Place) => sides(partOf(place, "after"), partOf(place, "before"));

/** Where Compare leads from a result. A stretch of the continuous recording is set against the one before it. */
export function comparing({ result, from, to, since, until, metric, event }: Place): Changes {
  const page = { page: "diff", metric, event };
  if (result !== CONTINUOUS) return { ...page, ...onSide("after", { result, from, to }) };
  const earlier = { result, since: since && until && 2 * Number(since) - Number(until), until: since };
  return { ...page, ...sides(earlier, { result, since, until }), by: "rate" };
}
