import { CONTINUOUS } from "../../logic/agent";
import { cleared, NARROWING } from "../../logic/place";
import type { Timeline } from "../../logic/replies";
import type { Span } from "../../logic/span";
import { usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { useView } from "../../state/replies";
import { useAbout } from "../result/about";

export const UNFILTERED = cleared([...NARROWING, "metric"]);

/** All the time that there is to show. A continuous stretch, or an export of a range, begins later than 0. */
export function useExtent(): Span | undefined {
  const isPart = usePlace().result === CONTINUOUS || !!exported;
  const part = useView<Timeline>("timeline", isPart ? { ...UNFILTERED, buckets: 1, "no-lanes": true } : null).reply;
  const about = useAbout();
  if (isPart) return part && { from: part.from_s, to: Math.min(part.to_s, part.elapsed_s) };
  return about && { from: 0, to: about.elapsed_s };
}
