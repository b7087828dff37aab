import type { Measured } from "./replies";

/** Names from A to Z and numbers from the largest, as the agent sorts. */
export function sorted<Row>(rows: Row[], field: string | undefined, reverse?: unknown): Row[] {
  if (!field) return rows;
  const value = (row: Row) => (row as Record<string, unknown>)[field] ?? (row as Measured).events?.[field];
  const order = (one: unknown, other: unknown) =>
    typeof one === "string" ? one.localeCompare(String(other)) : Number(other ?? 0) - Number(one ?? 0);
  return [...rows].sort((one, other) => (reverse ? -1 : 1) * order(value(one), value(other)));
}
