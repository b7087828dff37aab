// Times as an axis or a tooltip shows them. With an `origin`, the Unix time of 0, they read as the local clock.
import { localTime, moment } from "./format";
import { roundStep, width, type Span } from "./span";

const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;
const CLOCK_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1800, ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR_S)];

/** With just enough digits to tell apart times that are `step` seconds apart. */
export function timeText(time: number, step: number, origin?: number): string {
  if (origin === undefined) return moment(time, step);
  const [whole = "", fraction] = moment(origin + time, step).split(/\.| s/);
  const [day = "", clock = ""] = localTime(new Date(Number(whole) * 1000)).split("T");
  if (step >= DAY_S) return day;
  return step >= 60 ? clock.slice(0, 5) : fraction ? `${clock}.${fraction}` : clock;
}

function clockStep(least: number): number {
  if (least <= 5) return roundStep(least);
  return CLOCK_STEPS.find((step) => step >= least) ?? roundStep(Math.max(1, least / DAY_S)) * DAY_S;
}

/** Round times within a span: at most one more than `most` of them. */
export function ticks(span: Span, most: number, origin?: number): { time: number; label: string }[] {
  if (!(width(span) > 0)) return [];
  const step = (origin === undefined ? roundStep : clockStep)(width(span) / Math.max(1, most));
  const shift = origin === undefined ? 0 : (origin - new Date(origin * 1000).getTimezoneOffset() * 60) % DAY_S;
  const first = Math.ceil((span.from + shift) / step);
  const isBrief = origin === undefined && span.to < 0.1;
  return Array.from({ length: Math.floor((span.to + shift) / step) - first + 1 }, (_, index) => {
    const time = (first + index) * step - shift;
    return { time, label: isBrief ? moment(time * 1000, step * 1000, "ms") : timeText(time, step, origin) };
  });
}

export function spanText(span: Span, origin?: number): string {
  const step = Math.min(1, Math.max(width(span) / 100, 1e-6));
  return `${timeText(span.from, step, origin)} – ${timeText(span.to, step, origin)}`;
}
