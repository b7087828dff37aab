// Canvases take their colours from the style sheet, so that a theme is defined once.
import type { CodeKind } from "../logic/replies";

const known = new Map<string, string>();

export function themed(name: string): string {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  if (!known.has(key)) known.set(key, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  return known.get(key) ?? "";
}

/** A hue, and a step in lightness that keeps it apart from its neighbours for colour-blind readers. */
export type Tint = readonly [hue: number, lightness: number] | null;

const [ORANGE, BLUE, PINK, GREEN, YELLOW, VIOLET] = [
  [27, -2],
  [205, 0],
  [325, 7],
  [162, -8],
  [50, 2],
  [255, 8],
] as const;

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
  const lightness =
    Number(themed("frame-lightness")) +
    (tint?.[1] ?? 4) * (document.documentElement.dataset.theme === "dark" ? 0.4 : 1) +
    shade;
  return `hsl(${tint?.[0] ?? 220} ${tint ? themed("frame-saturation") : 10}% ${lightness}%)`;
}

/** `part` of one named colour, and the rest of another. */
export function blend(name: string, part: number, rest: string): string {
  return `color-mix(in oklab, ${themed(name)} ${Math.round(part * 100)}%, ${themed(rest)})`;
}

/** From cold at 0 to hot at 1, falling or rising steadily in lightness. */
export function heatColour(part: number): string {
  return part < 0.6 ? blend("heat", part / 0.6, "sunken") : blend("hottest", (part - 0.6) / 0.4, "heat");
}
