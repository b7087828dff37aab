import assert from "node:assert/strict";
import test from "node:test";
import { mostTelling } from "../src/logic/diagnoses";
import type { Diagnosis } from "../src/logic/replies";

const of = (code: string, severity: Diagnosis["severity"]) => ({ code, severity, message: "", fix: "" });

test("an empty view's own cause comes first, and notes on the result stay where it has none", () => {
  const general = [of("no-pmu", "info"), of("no-symbols", "warning")];
  const codes = (diagnoses: Diagnosis[]) => mostTelling(diagnoses, general).map(({ code }) => code);
  assert.deepEqual(codes([...general, of("not-recorded", "info")]), ["not-recorded", "no-symbols"]);
  assert.deepEqual(codes(general), ["no-symbols", "no-pmu"]);
});
