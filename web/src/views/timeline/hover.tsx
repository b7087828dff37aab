import { timeText } from "../../logic/axis";
import { count, percent, rounded } from "../../logic/format";
import { decode, encode, selecting } from "../../logic/place";
import type { Lane, Page, Stack, Timeline } from "../../logic/replies";
import { bucketAt, STATE_NAMES, statesAt } from "../../logic/states";
import { exported } from "../../state/exported";
import { useView } from "../../state/replies";
import { Tip, type Point } from "../parts/canvas";
import { Legend } from "../parts/controls";
import { useSettled } from "../parts/hooks";
import { useAbout, useOrigin } from "../result/about";
import { Frames } from "../result/stacks";

const FRAMES = 12;

/** A value of the lane of all threads. */
export function load(reply: Timeline, value: number): string {
  return reply.unit === "events" ? count(value) : `${rounded(Number(value.toFixed(2)))} CPU${value === 1 ? "" : "s"}`;
}

/** What a thread, or all of them, did under the pointer, with the heaviest stack there. */
export function Hover({ at, time, reply, lane }: { at: Point; time: number; reply: Timeline; lane?: Lane }) {
  const bucket = bucketAt(reply, time);
  const series = lane ?? reply.whole;
  const from = reply.from_s + bucket * reply.bucket_s;
  const running = series.running[bucket] ?? 0;
  const waits = !!useAbout()?.has_waits && !!lane && (series.waiting?.[bucket] ?? 0) > running;
  const wanted = encode({
    ...selecting({ from, to: from + reply.bucket_s }),
    tid: lane?.tid,
    metric: waits ? "wait" : "cpu",
    limit: 1,
  });
  const settled = useSettled(wanted);
  const { reply: stacks, stale } = useView<Page<Stack>>(
    "stacks",
    (running || waits) && !exported ? decode(settled) : null,
  );
  const frames = settled === wanted && !stale ? stacks?.rows[0]?.frames : undefined;

  // The states are estimated apart, so in one bucket they may add up to more than one thread.
  const states = statesAt(series, bucket);
  const whole = Math.max(
    1,
    states.reduce((sum, [, value]) => sum + value, 0),
  );
  const size = (value: number) =>
    reply.unit === "events" ? count(value) : lane ? percent(value / whole) : value.toFixed(1);
  const within = ({ start_s, end_s }: { start_s: number; end_s: number }) => time >= start_s && time <= end_s;
  const task = lane?.tasks?.findLast(within);
  return (
    <Tip at={at}>
      <b>
        {lane ? `${lane.name} ${lane.tid}` : "All threads"}{" "}
        <span class="muted">at {timeText(time, Math.min(1, reply.bucket_s), useOrigin())}</span>
      </b>
      {reply.pauses.some(within) && "The recording was paused."}
      {task && `Task: ${task.name}`}
      <Legend entries={states.map(([state, value]) => [`${STATE_NAMES[state]} ${size(value)}`, `var(--${state})`])} />
      {frames && <Frames frames={frames} most={FRAMES} />}
    </Tip>
  );
}
