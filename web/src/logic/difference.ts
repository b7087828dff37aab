// The replies that compare two results, and how a difference is put into words.
import { percent, signed } from "./format";
import type { Flame, FlameNode, Page } from "./replies";

/** `change` is the difference on the scale that the comparison is made by. */
export interface Difference {
  before: number;
  after: number;
  delta: number;
  before_share: number;
  after_share: number;

  change: number;
  significant: boolean;
}

export interface DiffRow extends Difference {
  function: string;
  module: string;
  with_callees: Difference;
}

export interface Diff extends Page<DiffRow> {
  whole: Difference;
}

export interface DiffFlame extends Flame {
  whole: Difference;
  ancestors: (FlameNode & Difference)[];
  rows: (FlameNode & Difference)[];
}

export function verdict({ significant, change }: Difference): string {
  if (!significant) return "within noise";
  return change > 0 ? "slower" : "faster";
}

export function relative({ before, after }: Difference): string {
  if (!before) return "new";
  return after ? signed(after / before - 1, percent) : "gone";
}
