import type { Diagnosis } from "./replies";

const GRAVITY = { error: 0, warning: 1, info: 2 };

export const isSerious = ({ severity }: Diagnosis) => severity !== "info";

/** Those of one code together, in the order in which each code first comes. */
export function byCode(diagnoses: Diagnosis[]): Diagnosis[][] {
  const codes = new Set(diagnoses.map(({ code }) => code));
  return [...codes].map((code) => diagnoses.filter((diagnosis) => diagnosis.code === code));
}

/**
 * A reply's diagnoses in the order in which they explain it: its own before those of the whole result,
 * and the gravest first. Notes on the whole result are left out where the reply has its own cause.
 */
export function mostTelling(diagnoses: Diagnosis[], ofResult: Diagnosis[]): Diagnosis[] {
  const isGeneral = (diagnosis: Diagnosis) => ofResult.some(({ code }) => code === diagnosis.code);
  const rank = (diagnosis: Diagnosis) =>
    GRAVITY[diagnosis.severity] + (isGeneral(diagnosis) && diagnosis.severity !== "error" ? 2 : 0);
  const ordered = [...diagnoses].sort((one, other) => rank(one) - rank(other));
  if (ordered.every(isGeneral)) return ordered;
  return ordered.filter((diagnosis) => diagnosis.severity !== "info" || !isGeneral(diagnosis));
}
