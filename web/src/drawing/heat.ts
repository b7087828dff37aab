import { cellSpan, type HeatGrid } from "../logic/heat";
import type { Span } from "../logic/span";
import { crisp } from "./canvas";
import { heatColour } from "./palette";

const SHADES = 24;

export interface HeatScene {
  grid: HeatGrid;
  /** From 0 to 1 for each cell; undefined where nothing was recorded. */
  heat: (number | undefined)[];
  width: number;
  height: number;
  selected?: Span;
}

export function drawHeat(context: CanvasRenderingContext2D, { grid, heat, width, height, selected }: HeatScene): void {
  const shades = Array.from({ length: SHADES + 1 }, (_, shade) => heatColour(shade / SHADES));
  const [cellWidth, cellHeight] = [width / grid.columns, height / grid.rows];
  const gap = Math.min(cellWidth, cellHeight) > 5 ? 1 : 0;
  for (const [cell, part] of heat.entries()) {
    if (part === undefined) continue;
    const [column, row] = [Math.floor(cell / grid.rows), cell % grid.rows];
    const [left, top] = [crisp(column * cellWidth), crisp(row * cellHeight)];
    const { from, to } = cellSpan(grid, cell);
    const middle = (from + to) / 2;
    context.globalAlpha = selected && (middle < selected.from || middle > selected.to) ? 0.25 : 1;
    context.fillStyle = shades[Math.ceil(Math.min(1, part) * SHADES)] ?? "";
    context.fillRect(
      left,
      top,
      crisp((column + 1) * cellWidth) - left - gap,
      crisp((row + 1) * cellHeight) - top - gap,
    );
  }
}
