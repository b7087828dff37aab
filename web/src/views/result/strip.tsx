// The continuous recording from end to end, for picking the stretch that the views show.
import { useEffect, useMemo } from "preact/hooks";
import type { Segment } from "../../logic/agent";
import { loadSteps } from "../../logic/continuous";
import { rounded } from "../../logic/format";
import type { Span } from "../../logic/span";
import { adjust, change, usePlace } from "../../state/address";
import { attempt, request } from "../../state/api";
import { slowPulse } from "../../state/live";
import { useReply } from "../../state/replies";
import { Chart } from "../parts/canvas";
import { ClockField } from "../parts/clock-field";
import { hasNoRows, Pane } from "../parts/pane";

const RECENT = { "5 minutes": 300, "15 minutes": 900, hour: 3600, "6 hours": 21_600 };
const USUAL_S = RECENT["15 minutes"];

/** Times within the result count from the start of the stretch, and ids differ from one stretch to the next. */
function pick({ from, to }: Span): void {
  const stale = {
    from: undefined,
    to: undefined,
    zoom: undefined,
    path: undefined,
    open: undefined,
    "open-at": undefined,
  };
  change({ ...stale, since: Math.floor(from), until: Math.ceil(to) });
}

/** By the agent's clock, which may differ from the browser's. */
async function pickLast(seconds: number): Promise<void> {
  const now = (await request<{ rows: Segment[] }>("GET", "continuous")).rows.at(-1)?.until ?? 0;
  pick({ from: now - seconds, to: now });
  slowPulse.value++;
}

export function Strip() {
  const place = usePlace();
  const loading = useReply<{ rows: Segment[] }>("continuous", slowPulse);
  const segments = loading.reply?.rows;
  const last = segments?.at(-1)?.until ?? 0;
  const until = Number(place.until) || last;
  const since = Number(place.since) || until - USUAL_S;
  // Left open, the stretch would move on between one request and the next.
  useEffect(() => {
    if (last && !(place.since && place.until))
      adjust({ since: place.since ?? Math.floor(since), until: place.until ?? Math.ceil(until) });
  });
  const scene = useMemo(
    () => ({
      ...loadSteps(segments ?? []),
      wallClock: true,
      format: (cpus: number) => `${rounded(cpus)} CPUs`,
      selected: { from: since, to: until },
      onSelect: pick,
    }),
    [segments, since, until],
  );
  const field = (label: string, time: number, span: (time: number) => Span) => (
    <ClockField label={label} time={time} onChange={(typed) => pick(span(typed))} />
  );
  return (
    <section class="strip" aria-label="Continuous recording">
      <Pane loading={loading} what="continuous recording" isEmpty={hasNoRows}>
        {() => (
          <>
            <div class="toolbar">
              {field("From", since, (from) => ({ from, to: from + until - since }))}
              {field("to", until, (to) => ({ from: to > since ? since : to - USUAL_S, to }))}
              {Object.entries(RECENT).map(([name, seconds]) => (
                <button key={name} class="button quiet" onClick={() => attempt(() => pickLast(seconds))}>
                  Last {name}
                </button>
              ))}
            </div>
            <Chart label="CPU use over the whole recording. Drag to pick a stretch." height={76} scene={scene} />
          </>
        )}
      </Pane>
    </section>
  );
}
