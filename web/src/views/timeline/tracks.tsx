// The total of all threads, which stays in place, and below it a lane for each thread on screen.
import { useLayoutEffect, useRef } from "preact/hooks";
import { drawLane, drawStates } from "../../drawing/timeline";
import { items, toggled } from "../../logic/place";
import type { Lane, Timeline } from "../../logic/replies";
import { visibleRows, type RowRange } from "../../logic/scrolling";
import { largest, wholeScale } from "../../logic/states";
import { change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { Canvas, TimeAxis } from "../parts/canvas";
import { useViewport } from "../parts/hooks";
import { useOrigin } from "../result/about";
import { load } from "./hover";
import { Surface, type Window } from "./surface";

export const LABEL_WIDTH = 190;
export const LANE_HEIGHT = 24;
export const TOTAL_HEIGHT = 62;
const AXIS_HEIGHT = 20;
const RIGHT_MARGIN = 12;

export function Tracks({
  reply,
  onRange,
  ...window
}: Window & { reply: Timeline; onRange: (range: RowRange) => void }) {
  const { tid } = usePlace();
  const scroller = useRef<HTMLDivElement>(null);
  const viewport = useViewport(scroller);
  const { first, end } = visibleRows(viewport.scrollTop, viewport.height, LANE_HEIGHT, reply.row_count);
  useLayoutEffect(() => onRange({ first, end }), [onRange, first, end]);

  const { span } = window;
  const width = Math.max(0, viewport.width - LABEL_WIDTH - RIGHT_MARGIN);
  const total = { reply, span, width, height: TOTAL_HEIGHT - AXIS_HEIGHT - 3, scale: wholeScale(reply) };
  const laneScale = reply.unit === "events" ? largest(reply.lanes.map(({ running }) => largest(running))) || 1 : 1;
  const track = { ...total, height: LANE_HEIGHT - 4, scale: laneScale };
  const laneAt = (clientY: number) => {
    const below = clientY - (scroller.current?.getBoundingClientRect().top ?? 0) - TOTAL_HEIGHT;
    return below < 0 ? undefined : reply.lanes[Math.floor((below + viewport.scrollTop) / LANE_HEIGHT) - reply.offset];
  };
  const drawRow = (lane: Lane | undefined, index: number) => {
    const picked = items(tid).includes(String(lane?.tid));
    return (
      <div key={index} class={tid && !picked ? "lane unpicked" : "lane"}>
        {lane && (
          <label title={`Thread ${lane.tid} of ${lane.process} (${lane.pid})`}>
            <input
              type="checkbox"
              checked={picked}
              disabled={!!exported}
              onChange={() => change({ tid: toggled(tid, String(lane.tid)) })}
            />
            <span class="clip grow">{lane.name}</span>
            <span class="number muted">{lane.tid}</span>
          </label>
        )}
        {lane && <Canvas width={width} height={track.height} draw={(context) => drawLane(context, track, lane)} />}
      </div>
    );
  };
  const sizes = {
    "--label": `${LABEL_WIDTH}px`,
    "--lane": `${LANE_HEIGHT}px`,
    "--whole": `${TOTAL_HEIGHT}px`,
    "--track": `${width}px`,
    "--seen": `${viewport.height}px`,
  };
  return (
    <div ref={scroller} class="tracks" style={sizes}>
      <div class="whole">
        <div class="label">
          <b class="clip">{reply.unit === "events" ? reply.event : "All threads"}</b>
          <span class="muted">0 to {load(reply, total.scale)}</span>
        </div>
        <div>
          <TimeAxis span={span} width={width} origin={useOrigin()} />
          <Canvas
            width={width}
            height={total.height}
            draw={(context) => drawStates(context, total, { ...reply.whole, waiting: undefined })}
          />
        </div>
        <Surface {...window} reply={reply} laneAt={laneAt} />
      </div>
      <div style={{ height: `${reply.row_count * LANE_HEIGHT}px`, paddingTop: `${first * LANE_HEIGHT}px` }}>
        {Array.from({ length: end - first }, (_, index) =>
          drawRow(reply.lanes[first + index - reply.offset], first + index),
        )}
      </div>
    </div>
  );
}
