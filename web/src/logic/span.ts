// Stretches of time in seconds, and how zooming and panning move them.

export interface Span {
  from: number;
  to: number;
}

const SHORTEST_S = 0.001;

export const width = (span: Span) => span.to - span.from;
export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));

/** Where a time lies in a span, from 0 to 1, and back. */
export const fraction = (span: Span, time: number) => (time - span.from) / (width(span) || 1);
export const timeAt = (span: Span, part: number) => span.from + part * width(span);

export const between = (one: number, other: number): Span => ({ from: Math.min(one, other), to: Math.max(one, other) });

/** Moves a span inside the bounds, and shrinks it only if it cannot fit. */
export function fit(span: Span, bounds: Span): Span {
  const length = Math.min(Math.max(width(span), SHORTEST_S), width(bounds));
  const from = clamp(span.from, bounds.from, bounds.to - length);
  return { from, to: from + length };
}

/** A factor under 1 zooms in. The time at `anchor`, from 0 to 1, stays where it is. */
export function zoom(span: Span, factor: number, anchor: number, bounds: Span): Span {
  const length = Math.max(width(span) * factor, SHORTEST_S);
  const from = timeAt(span, anchor) - length * anchor;
  return fit({ from, to: from + length }, bounds);
}

export function pan(span: Span, part: number, bounds: Span): Span {
  return fit({ from: timeAt(span, part), to: timeAt(span, 1 + part) }, bounds);
}

/** The smallest of 1, 2 and 5 times a power of ten that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** Seconds as an address holds them: to the microsecond, without trailing zeros. */
export const secondsText = (time: number) => String(Number(time.toFixed(6)));
