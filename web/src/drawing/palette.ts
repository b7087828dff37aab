// Canvases take their colours from the style sheet, so that a theme is defined once.
import type { CodeKind } from "../logic/replies";

const known = new Map<string, string>();

export function themed(name: string): string {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  if (!known.has(key)) known.set(key, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  return known.get(key) ?? "";
}

/** A hue, with the vividness and step in lightness that keep it apart from the others for colour-blind readers. */
export type Tint = { hue: number; vivid: number; lighter: number } | null;

const ORANGE = { hue: 27, vivid: 1.05, lighter: -3 };
const BLUE = { hue: 205, vivid: 0.85, lighter: 0 };
const PINK = { hue: 318, vivid: 0.45, lighter: 7 };
const GREEN = { hue: 162, vivid: 0.6, lighter: -10 };
const YELLOW = { hue: 50, vivid: 1, lighter: 1 };
const VIOLET = { hue: 245, vivid: 0.9, lighter: 3 };
const GREY = { hue: 220, vivid: 0.12, lighter: 4 };

export const KIND_TINTS: Record<CodeKind, Tint> = {
  user: ORANGE,
  system: BLUE,
  kernel: PINK,
  jit: GREEN,
  interpreted: YELLOW,
  unknown: null,
};

/** For the busiest modules, in order. The kernel keeps its own. */
export const MODULE_TINTS: Tint[] = [ORANGE, BLUE, GREEN, YELLOW, VIOLET];

/** The shade varies a little with the name, which sets adjacent frames apart. A null tint is grey. */
export function frameColour(tint: Tint, name = ""): string {
  const shade = name ? (((name.length * 7 + name.charCodeAt(name.length >> 1)) % 5) - 2) * 1.3 : 0;
  const { hue, vivid, lighter } = tint ?? GREY;
  const lightness = Number(themed("frame-lightness")) + lighter + shade;
  return `hsl(${hue} ${Number(themed("frame-saturation")) * vivid}% ${lightness}%)`;
}

/** `part` of one named colour, and the rest of another. */
export function blend(name: string, part: number, rest: string): string {
  return `color-mix(in oklab, ${themed(name)} ${Math.round(part * 100)}%, ${themed(rest)})`;
}

/** From cold at 0 to hot at 1, falling or rising steadily in lightness. */
export function heatColour(part: number): string {
  return part < 0.6 ? blend("heat", part / 0.6, "sunken") : blend("hottest", (part - 0.6) / 0.4, "heat");
}
