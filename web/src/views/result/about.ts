import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { CONTINUOUS } from "../../logic/agent";
import { inView, subject, type Changes, type Place } from "../../logic/place";
import type { Measured, Summary } from "../../logic/replies";
import { go, href, place } from "../../state/address";

/** The summary of the whole result on show, under no filter, once it is loaded. */
export const About = createContext<Summary | undefined>(undefined);
export const useAbout = () => useContext(About);

/** The Unix time of 0, in the continuous recording. Other results count from their start. */
export function useOrigin(): number | undefined {
  const started = useAbout()?.platform.started_unix_s;
  return (place.value.result === CONTINUOUS && started) || undefined;
}

export type Named = Pick<Measured, "function" | "function_full" | "module">;

/** Where a function is the subject of a view. */
const about = (view: string, row: Named, changes?: Changes) =>
  inView(place.value, view, { ...subject(row), ...changes });
export const linkTo = (view: string, row: Named, changes?: Changes) => href(about(view, row, changes));
export const show = (view: string, row: Named, changes?: Changes) => go(about(view, row, changes));

/** Opens the source at this line, where it would open at the hottest. */
export const atLine = ({ file, line }: Pick<Measured, "file" | "line">): Changes => ({
  line: !!line && `${file}:${line}`,
});

/** The query for the function that the address names, or else for the hottest. Null until that is known. */
export function useSubject(current: Place): Changes | null {
  const summary = useAbout();
  if (current.function) return { function: current.function, module: current.in };
  const hottest = summary?.hotspots[0];
  return summary ? { function: hottest?.function_full, module: hottest?.module } : null;
}
