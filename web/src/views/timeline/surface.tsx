// What lies over the tracks: pauses, marks and the selected range, and the gestures that change it.
import { useState } from "preact/hooks";
import { selectedSpan, selecting } from "../../logic/place";
import type { Lane, Timeline } from "../../logic/replies";
import { between, fraction, pan, timeAt, zoom, type Span } from "../../logic/span";
import { change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import type { Point } from "../parts/canvas";
import { hasModifier, pointerAt } from "../parts/hooks";
import { Hover } from "./hover";

const LEAST_DRAG = 4;
const WHEEL_PIXELS_TO_DOUBLE = 250;

export interface Window {
  span: Span;
  bounds: Span;
  show: (span: Span) => void;
}

interface SurfaceProps extends Window {
  reply: Timeline;
  /** The lane at a height on the screen; undefined over the total. */
  laneAt: (clientY: number) => Lane | undefined;
}

export function Surface({ reply, span, bounds, show, laneAt }: SurfaceProps) {
  const place = usePlace();
  const [pointer, setPointer] = useState<Point & { time: number }>();
  const [anchor, setAnchor] = useState<Point & { time: number }>();
  const locate = (event: PointerEvent) => ({
    clientX: event.clientX,
    clientY: event.clientY,
    time: timeAt(span, pointerAt(event).x),
  });
  const dragged =
    anchor && pointer && Math.abs(pointer.clientX - anchor.clientX) >= LEAST_DRAG
      ? between(anchor.time, pointer.time)
      : undefined;
  const selected = dragged ?? selectedSpan(place, bounds.to);

  const start = (event: PointerEvent) => {
    if (event.button || exported) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setAnchor(locate(event));
  };
  const finish = () => {
    if (anchor) change(selecting(dragged));
    setAnchor(undefined);
  };
  // Over the lanes, a plain wheel is left to scroll them.
  const wheel = (event: WheelEvent) => {
    const sideways = event.shiftKey
      ? event.deltaX + event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY)
        ? event.deltaX
        : 0;
    if (sideways) show(pan(span, sideways / (event.currentTarget as Element).clientWidth, bounds));
    else if (event.ctrlKey || event.metaKey || !laneAt(event.clientY))
      show(zoom(span, 2 ** (event.deltaY / WHEEL_PIXELS_TO_DOUBLE), pointerAt(event).x, bounds));
    else return;
    event.preventDefault();
  };
  const press = (event: KeyboardEvent) => {
    const actions: Record<string, () => void> = {
      ArrowLeft: () => show(pan(span, -0.2, bounds)),
      ArrowRight: () => show(pan(span, 0.2, bounds)),
      "+": () => show(zoom(span, 0.5, 0.5, bounds)),
      "-": () => show(zoom(span, 2, 0.5, bounds)),
      Enter: () => exported || change(selecting(span)),
    };
    const action = actions[event.key];
    if (!action || hasModifier(event)) return;
    event.preventDefault();
    action();
  };

  const x = (time: number) => Math.max(-0.01, Math.min(1.01, fraction(span, time))) * 100;
  const over = (from: number, to: number) => ({ left: `${x(from)}%`, width: `${x(to) - x(from)}%` });
  return (
    <div
      class="surface"
      role="application"
      aria-label="Time range"
      tabIndex={0}
      onPointerDown={start}
      onPointerMove={(event) => setPointer(locate(event))}
      onPointerUp={finish}
      onPointerCancel={() => setAnchor(undefined)}
      onPointerLeave={() => setPointer(undefined)}
      onWheel={wheel}
      onKeyDown={press}
    >
      {reply.pauses.map(({ start_s, end_s }) => (
        <div key={start_s} class="pause" style={over(start_s, end_s)}>
          <span>paused</span>
        </div>
      ))}
      {reply.marks.map(({ time_s, text }, index) => (
        <div key={index} class="mark" style={{ left: `${x(time_s)}%` }}>
          <span class="clip">{text || "mark"}</span>
        </div>
      ))}
      {selected && <div class="selection" style={over(selected.from, selected.to)} />}
      {pointer && <div class="cursor" style={{ left: `${x(pointer.time)}%` }} />}
      {pointer && !dragged && <Hover at={pointer} time={pointer.time} reply={reply} lane={laneAt(pointer.clientY)} />}
    </div>
  );
}
