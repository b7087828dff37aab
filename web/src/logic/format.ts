// Numbers as people read them. Within a column every value has the same unit and decimals, so digits line up.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const MILLIS = new Intl.NumberFormat("en-US", { minimumFractionDigits: 3, maximumFractionDigits: 3 });
const SIGNIFICANT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const count = (value: number) => WHOLE.format(value);
export const shortCount = (value: number) => SHORT.format(value).replace("K", "k").replace("B", "G");
export const rounded = (value: number) => SIGNIFICANT.format(value);
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** For columns: always seconds, to the millisecond. */
export function seconds(value: number): string {
  return value > 0 && value < 0.0005 ? "<0.001 s" : `${MILLIS.format(value)} s`;
}

/** These events count nanoseconds. */
export const isClock = (event: string) => /^(cpu|task)-clock\b/.test(event);
export const eventAmount = (event: string) => (isClock(event) ? (ns: number) => seconds(ns / 1e9) : count);

/** For a figure that stands alone: the unit that suits it. */
export function duration(value: number): string {
  if (value === 0) return "0 s";
  if (value < 0.0009995) return `${rounded(value * 1e6)} µs`;
  if (value < 0.9995) return `${rounded(value * 1e3)} ms`;
  if (value < 119.5) return `${rounded(value)} s`;
  const whole = Math.round(value);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  const minutes = Math.round(value / 60);
  return `${count(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

/** A moment on an axis, with just enough decimals to tell apart moments `step` seconds apart. */
export function moment(value: number, step: number, unit = "s"): string {
  return `${value.toFixed(Math.min(6, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9))))} ${unit}`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

export function signed(value: number, format: (magnitude: number) => string): string {
  return `${value > 0 ? "+" : value < 0 ? "−" : ""}${format(Math.abs(value))}`;
}

export function bytes(value: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, value / 0.9995)) / 3));
  return `${rounded(value / 1000 ** power)} ${units[power]}`;
}

/** Local time as 2027-01-04T03:10:00, which is also what a datetime-local field holds. */
export function localTime(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function dateTime(value: string | number): string {
  const date = new Date(value);
  return Number.isNaN(date.getTime()) ? "" : localTime(date).replace("T", " ");
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const ratio = (part: number, whole: number) => (whole > 0 ? part / whole : 0);
export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
