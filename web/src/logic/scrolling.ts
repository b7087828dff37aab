// Which rows of a long list are on screen. Only those are drawn, and only their pages are fetched.
import { clamp } from "./span";

export interface RowRange {
  first: number;
  /** One past the last. */
  end: number;
}

const SPARE_ROWS = 6;

export function visibleRows(scrollTop: number, height: number, rowHeight: number, rows: number): RowRange {
  const end = clamp(Math.ceil((scrollTop + height) / rowHeight) + SPARE_ROWS, 0, rows);
  return { first: clamp(Math.floor(scrollTop / rowHeight) - SPARE_ROWS, 0, end), end };
}

/** The offset and limit of whole pages that cover a range, so that a little scrolling asks for nothing new. */
export function coveringPages({ first, end }: RowRange, pageRows: number): { offset: number; limit: number } {
  const offset = Math.floor(first / pageRows) * pageRows;
  return { offset, limit: Math.max(1, Math.ceil((end - offset) / pageRows)) * pageRows };
}

/** The row that a key moves to, or undefined for a key that moves nothing. */
export function rowAfterKey(key: string, row: number, rows: number, pageRows: number): number | undefined {
  const steps: Record<string, number> = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: pageRows,
    PageUp: -pageRows,
    Home: -rows,
    End: rows,
  };
  const step = steps[key];
  return step === undefined || rows === 0 ? undefined : clamp(row + step, 0, rows - 1);
}
