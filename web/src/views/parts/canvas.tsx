import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { prepare } from "../../drawing/canvas";
import { drawChart, type ChartScene } from "../../drawing/chart";
import { ticks } from "../../logic/axis";
import { fraction, type Span } from "../../logic/span";
import { useAtom } from "../../state/atom";
import { theme } from "../../state/theme";
import { useViewport } from "./hooks";

/** Drawn afresh whenever it is rendered. */
export function Canvas({
  width,
  height,
  draw,
}: {
  width: number;
  height: number;
  draw: (context: CanvasRenderingContext2D) => void;
}) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useAtom(theme);
  useLayoutEffect(() => {
    const context = canvas.current && prepare(canvas.current, width, height);
    if (context) draw(context);
  });
  return <canvas ref={canvas} style={{ width: `${width}px`, height: `${height}px` }} />;
}

/** Made afresh when `scene` changes, which ends a drag: so keep the scene the same object while its data is. */
export function Chart({ label, height, scene }: { label: string; height: number; scene: ChartScene }) {
  const parent = useRef<HTMLDivElement>(null);
  const { width } = useViewport(parent);
  const shade = useAtom(theme);
  useLayoutEffect(() => {
    const chart = parent.current && width ? drawChart(parent.current, width, height, scene) : undefined;
    return () => chart?.destroy();
  }, [width, height, scene, shade]);
  return <div ref={parent} class="chart" role="img" aria-label={label} style={{ height: `${height}px` }} />;
}

const TICK_SPACING = 100;
const LETTER_WIDTH = 7;

/** Round times along a span that is `width` pixels wide, `most` of them at most. */
export function TimeAxis(props: { span: Span; width: number; most?: number; origin?: number }) {
  const { span, width, most = Infinity, origin } = props;
  const fitting = ticks(span, Math.min(most, width / TICK_SPACING), origin).filter(
    ({ time, label }) => (1 - fraction(span, time)) * width > (label.length + 1) * LETTER_WIDTH,
  );
  return (
    <div class="axis" aria-hidden="true">
      {fitting.map(({ time, label }) => (
        <span key={time} style={{ left: `${fraction(span, time) * 100}%` }}>
          {label}
        </span>
      ))}
    </div>
  );
}

export interface Point {
  clientX: number;
  clientY: number;
}

/** Beside the pointer, on whichever side has more room. */
export function Tip({ at: { clientX, clientY }, children }: { at: Point; children: ComponentChildren }) {
  const GAP = 14;
  const across =
    clientX < innerWidth / 2 ? { left: `${clientX + GAP}px` } : { right: `${innerWidth - clientX + GAP}px` };
  const down =
    clientY < innerHeight / 2 ? { top: `${clientY + GAP}px` } : { bottom: `${innerHeight - clientY + GAP}px` };
  return (
    <div class="tip" role="tooltip" style={{ ...across, ...down }}>
      {children}
    </div>
  );
}
