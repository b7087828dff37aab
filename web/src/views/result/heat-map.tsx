import { useRef, useState } from "preact/hooks";
import { drawHeat } from "../../drawing/heat";
import { heatColour } from "../../drawing/palette";
import { spanText } from "../../logic/axis";
import { duration } from "../../logic/format";
import { cellAt, cellCount, cellSpan, heatGrid, type HeatGrid } from "../../logic/heat";
import { selectedSpan, selecting, zoomedSpan } from "../../logic/place";
import type { Timeline } from "../../logic/replies";
import { clamp, timeAt } from "../../logic/span";
import { bucketAt, largest } from "../../logic/states";
import { change, usePlace } from "../../state/address";
import { useView } from "../../state/replies";
import { Canvas, TimeAxis, Tip, type Point } from "../parts/canvas";
import { Legend } from "../parts/controls";
import { pointerAt, useViewport } from "../parts/hooks";
import { Pane } from "../parts/pane";
import { useExtent } from "../timeline/extent";
import { load } from "../timeline/hover";
import { useOrigin } from "./about";
import { Toolbar } from "./filters";

function Cells({ grid, reply }: { grid: HeatGrid; reply: Timeline }) {
  const area = useRef<HTMLDivElement>(null);
  const { width, height } = useViewport(area);
  const [cursor, setCursor] = useState<{ cell: number; at?: Point }>();
  const [anchor, setAnchor] = useState<number>();
  const origin = useOrigin();
  const filtered = selectedSpan(usePlace(), reply.elapsed_s);
  const marked =
    cursor && (anchor !== undefined || !cursor.at) ? cellSpan(grid, anchor ?? cursor.cell, cursor.cell) : undefined;

  const valueOf = (cell: number) => {
    const time = timeAt(cellSpan(grid, cell), 0.5);
    return time < reply.elapsed_s ? reply.whole.running[bucketAt(reply, time)] : undefined;
  };
  const peak = largest(reply.whole.running) || 1;
  const heat = Array.from({ length: cellCount(grid) }, (_, cell) => valueOf(cell)).map(
    (value) => value && value / peak,
  );
  const under = (event: PointerEvent) => cellAt(grid, pointerAt(event).x, pointerAt(event).y);
  const commit = () => {
    if (marked) change(selecting(marked));
    setAnchor(undefined);
  };
  const press = (event: KeyboardEvent) => {
    const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -grid.rows, ArrowRight: grid.rows }[event.key];
    if (event.key === "Enter") commit();
    if (!step) return;
    event.preventDefault();
    setAnchor(event.shiftKey ? (anchor ?? cursor?.cell ?? 0) : undefined);
    setCursor({ cell: clamp(cursor ? cursor.cell + step : 0, 0, cellCount(grid) - 1) });
  };
  const start = (event: PointerEvent) => {
    area.current?.setPointerCapture(event.pointerId);
    setAnchor(under(event));
    setCursor({ cell: under(event), at: event });
  };
  const value = cursor && valueOf(cursor.cell);
  return (
    <>
      <div class="heat-map">
        <div class="offsets" aria-hidden="true">
          {[0, 0.2, 0.4, 0.6, 0.8, 1].map((part) => (
            <span key={part}>+{duration(part * grid.columnSeconds)}</span>
          ))}
        </div>
        <div
          ref={area}
          class="cells"
          role="application"
          aria-label="Heat map"
          tabIndex={0}
          onPointerDown={start}
          onPointerMove={(event) => setCursor({ cell: under(event), at: event })}
          onPointerUp={commit}
          onPointerLeave={() => setCursor(undefined)}
          onKeyDown={press}
        >
          <Canvas
            width={width}
            height={height}
            draw={(context) => drawHeat(context, { grid, heat, width, height, selected: marked ?? filtered })}
          />
        </div>
        <TimeAxis span={grid.span} width={width} most={grid.columns} origin={origin} />
      </div>
      <div class="toolbar slim footer">
        <Legend entries={[0, 0.25, 0.5, 0.75, 1].map((part) => [load(reply, part * peak), heatColour(part)])} />
        <span class="clip grow number muted" role="status">
          {marked
            ? spanText(marked, origin)
            : `A column is ${duration(grid.columnSeconds)}, read downwards: what recurs lines up. Drag to filter.`}
        </span>
      </div>
      {cursor?.at && value !== undefined && (
        <Tip at={cursor.at}>
          <b>{load(reply, value)}</b>
          {spanText(cellSpan(grid, cursor.cell), origin)}
        </Tip>
      )}
    </>
  );
}

export function HeatMap() {
  const extent = useExtent();
  const grid = heatGrid(zoomedSpan(usePlace(), extent?.to ?? 0) ?? extent ?? { from: 0, to: 0 });
  const loading = useView<Timeline>(
    "timeline",
    !extent ? null : { ...selecting(grid.span), buckets: cellCount(grid), "no-lanes": true, metric: undefined },
  );
  return (
    <>
      <Toolbar measured={false} />
      <Pane loading={loading} what="heat map" isEmpty={(reply) => !largest(reply.whole.running)}>
        {(reply) => <Cells grid={grid} reply={reply} />}
      </Pane>
    </>
  );
}
