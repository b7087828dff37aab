// A place is all that the page shows, held in the address's fragment so that links, reload and Back work.
import type { Measured } from "./replies";
import { secondsText, type Span } from "./span";

/** A name that is absent has its default. */
export type Place = Readonly<Partial<Record<string, string>>>;
export type Changes = Record<string, string | number | boolean | null | undefined>;

/** These narrow a result, and each shows as a chip that removes it. */
export const NARROWING = ["from", "to", "pid", "tid", "cpu", "task", "module"];
/** These go to every view under the API's own names. */
const FILTERS = [...NARROWING, "since", "until", "event", "metric", "fold-inlined", "fold-system"];
/** These stay when the view changes. */
const LASTING = [...FILTERS, "result", "search", "function", "in", "columns", "colour", "zoom", "timeline", "hide"];

/** False, empty and missing values are left out, and true is spelt as the API reads it. */
export function encode(values: Changes): string {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== false && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString().replaceAll("%2C", ",");
}

export function decode(text: string): Place {
  return Object.fromEntries([...new URLSearchParams(text.replace(/^#/, ""))].filter(([, value]) => value));
}

const pick = (place: Place, names: string[]): Place => Object.fromEntries(names.map((name) => [name, place[name]]));

export const filters = (place: Place) => pick(place, FILTERS);
export const cleared = (names: string[]): Changes => Object.fromEntries(names.map((name) => [name, undefined]));
export const inView = (place: Place, view: string, changes?: Changes): Changes => ({
  ...pick(place, LASTING),
  view,
  ...changes,
});

/** Names a function as the subject of the callers and source views. `in` is its module. */
export function subject(row: Pick<Measured, "function" | "function_full" | "module">): Changes {
  return { function: row.function_full || row.function, in: row.module };
}

function span(from: string | undefined, to: string | undefined, end: number): Span | undefined {
  const found = { from: Number(from ?? 0), to: Number(to ?? end) };
  return (from || to) && found.from >= 0 && found.from < found.to && Number.isFinite(found.to) ? found : undefined;
}

/** The range that filters the views, and the one that the timeline is zoomed to. */
export const selectedSpan = (place: Place, end: number) => span(place.from, place.to, end);
export const zoomedSpan = (place: Place, end: number) =>
  span(place.zoom?.split(",")[0], place.zoom?.split(",")[1], end);
export const selecting = (range?: Span): Changes => ({
  from: range && secondsText(range.from),
  to: range && secondsText(range.to),
});
export const zooming = (range?: Span): Changes => ({
  zoom: range && `${secondsText(range.from)},${secondsText(range.to)}`,
});

export const items = (list: string | undefined) => list?.split(",").filter(Boolean) ?? [];

export function toggled(list: string | undefined, item: string): string {
  const all = items(list);
  return (all.includes(item) ? all.filter((each) => each !== item) : [...all, item]).join(",");
}
