// Source lines or instructions as a list to show, and the way from one hot line to the next.
import { highlight, highlightInstruction } from "./highlight";
import type { Token } from "./markup";
import type { CodeRow } from "./replies";

export interface Entry {
  /** Unique within its listing. */
  key: string;
  /** Absent in a heading, which names a file or stands for lines that are left out. */
  row?: CodeRow;
  tokens: Token[];
}

export const lineKey = (row: CodeRow) => `${row.file}:${row.line}`;

/** Runs of consecutive lines, since only those can be highlighted as one text. */
function runs(rows: CodeRow[]): CodeRow[][] {
  const all: CodeRow[][] = [];
  for (const row of rows) {
    const last = all.at(-1)?.at(-1);
    if (last?.file === row.file && last.line === (row.line ?? 0) - 1) all.at(-1)?.push(row);
    else all.push([row]);
  }
  return all;
}

export function sourceListing(rows: CodeRow[]): Entry[] {
  let file: string | null | undefined;
  return runs(rows).flatMap((run, position) => {
    const heading = run[0]?.file === file ? "⋯" : run[0]?.file || "No line information";
    file = run[0]?.file;
    const lines = highlight(
      file ?? "",
      run.map(({ text }) => (text ?? "").replace(/[\r\n]/g, "")),
    );
    const entries = run.map((row, index) => ({ key: lineKey(row), row, tokens: lines[index] ?? [] }));
    return [{ key: `run ${position}`, tokens: [{ text: heading, kind: "" }] }, ...entries];
  });
}

export function assemblyListing(rows: CodeRow[]): Entry[] {
  return rows.map((row) => ({ key: row.address ?? "", row, tokens: highlightInstruction(row.text ?? "") }));
}

/** The entries that have time, the hottest first: by their own time, and then by that of their calls. */
export function byHeat(entries: Entry[]): Entry[] {
  const heat = ({ row }: Entry, field: "self" | "total") => row?.[field] ?? 0;
  return entries
    .filter((entry) => heat(entry, "total") > 0)
    .sort((one, other) => heat(other, "self") - heat(one, "self") || heat(other, "total") - heat(one, "total"));
}
