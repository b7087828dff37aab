// Reading the counters view.
import assert from "node:assert/strict";

export const total = (counters, event) => named(counters.rows, "event", event);
export const metric = (counters, name) => named(counters.metrics, "name", name);

/** The row whose `key` is `value`, which must be there. */
export function named(rows, key, value) {
  const found = rows.find((row) => row[key] === value);
  assert.ok(found, `no ${value} among ${JSON.stringify(rows.map((row) => row[key]))}`);
  return found;
}
