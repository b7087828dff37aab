import { shortened } from "../logic/flame";
import type { Lane, Series, Timeline } from "../logic/replies";
import { fraction, type Span } from "../logic/span";
import { statesAt } from "../logic/states";
import { crisp } from "./canvas";
import { themed } from "./palette";

const TASK_HEIGHT = 11;

export interface Track {
  reply: Timeline;
  /** On show. While a zoom's reply is on its way, this differs from the reply's own. */
  span: Span;
  width: number;
  height: number;
  /** The value that fills the track's height. */
  scale: number;
}

const position = (track: Track, time: number) => crisp(fraction(track.span, time) * track.width);

/** Stacks the states of each bucket from the bottom. */
export function drawStates(context: CanvasRenderingContext2D, track: Track, series: Series): void {
  const { reply, height, scale } = track;
  for (let bucket = 0; bucket < series.running.length; bucket++) {
    const left = position(track, reply.from_s + bucket * reply.bucket_s);
    const right = position(track, reply.from_s + (bucket + 1) * reply.bucket_s);
    let bottom = height;
    for (const [state, value] of statesAt(series, bucket)) {
      // The briefest burst must stay visible.
      const tall = Math.min(bottom, Math.max(1, crisp((value / scale) * height)));
      context.fillStyle = themed(state);
      context.fillRect(left, bottom - tall, right - left, tall);
      bottom -= tall;
    }
  }
}

export function drawLane(context: CanvasRenderingContext2D, track: Track, lane: Lane): void {
  const born = position(track, lane.start_s);
  context.fillStyle = themed("sunken");
  context.fillRect(born, 0, position(track, lane.end_s) - born, track.height);
  // Waits are known by the interval, which may reach past a short thread's life.
  const margin = track.reply.bucket_s;
  const [first, last] = [position(track, lane.start_s - margin), position(track, lane.end_s + margin)];
  context.rect(first, 0, last - first, track.height);
  context.clip();
  drawStates(context, track, lane);
  context.font = `9px ${themed("mono")}`;
  context.textBaseline = "middle";
  const letterWidth = context.measureText("m").width;
  for (const task of lane.tasks ?? []) {
    const left = Math.max(0, position(track, task.start_s));
    const width = Math.max(1, Math.min(track.width, position(track, task.end_s)) - left - 1);
    context.fillStyle = themed("overhead");
    context.fillRect(left, 0, width, TASK_HEIGHT);
    context.fillStyle = themed("on-accent");
    // Marks where a task begins inside another.
    if (width > 3) context.fillRect(left - 1, 0, 1, TASK_HEIGHT);
    context.fillText(shortened(task.name, Math.floor((width - 4) / letterWidth)), left + 2, TASK_HEIGHT / 2 + 0.5);
  }
}
