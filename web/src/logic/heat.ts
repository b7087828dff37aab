// A heat map folds time into columns: a second runs down each one, so what recurs lines up in rows.
import { clamp, roundStep, width, type Span } from "./span";

export interface HeatGrid {
  /** Whole columns that cover what was asked for. */
  span: Span;
  columnSeconds: number;
  columns: number;
  rows: number;
}

const ROWS = 50;
export const MOST_COLUMNS = 300;

/** A column is one second, unless that would take more columns than fit. */
export function heatGrid(span: Span): HeatGrid {
  const columnSeconds = roundStep(Math.max(1, width(span) / (MOST_COLUMNS - 1)));
  const from = Math.floor(span.from / columnSeconds) * columnSeconds;
  const columns = Math.max(1, Math.ceil((span.to - from) / columnSeconds));
  return { span: { from, to: from + columns * columnSeconds }, columnSeconds, columns, rows: ROWS };
}

export const cellCount = (grid: HeatGrid) => grid.columns * grid.rows;

/** `x` and `y` run from 0 to 1. */
export function cellAt(grid: HeatGrid, x: number, y: number): number {
  const index = (part: number, size: number) => clamp(Math.floor(part * size), 0, size - 1);
  return index(x, grid.columns) * grid.rows + index(y, grid.rows);
}

/** The time from one cell to another, both included. */
export function cellSpan(grid: HeatGrid, one: number, other = one): Span {
  const start = (cell: number) => grid.span.from + (cell * grid.columnSeconds) / grid.rows;
  return { from: start(Math.min(one, other)), to: start(Math.max(one, other) + 1) };
}
