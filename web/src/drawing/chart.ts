// Values over time, drawn by uPlot.
import uPlot from "uplot";
import { rounded } from "../logic/format";
import type { Span } from "../logic/span";
import { blend, themed } from "./palette";

export interface ChartScene {
  times: number[];
  values: (number | null)[];
  format: (value: number) => string;
  /** Times are Unix times, and each value holds until the next. */
  wallClock?: boolean;
  selected?: Span;
  onSelect: (span: Span) => void;
}

export function drawChart(parent: HTMLElement, width: number, height: number, scene: ChartScene): uPlot {
  const axis = {
    stroke: themed("muted"),
    font: `11px ${themed("sans")}`,
    grid: { stroke: themed("line"), width: 1 },
    ticks: { show: false },
  };
  const clock = (_: uPlot, times: number[], __: number, ___: number, step: number) =>
    times.map((time) => uPlot.fmtDate(step < 60 ? "{HH}:{mm}:{ss}" : "{MMM} {D} {HH}:{mm}")(new Date(time * 1000)));
  const showSelection = (chart: uPlot) => {
    if (!scene.selected) return;
    const [left = 0, right = 0] = [scene.selected.from, scene.selected.to].map((time) =>
      Math.min(chart.over.clientWidth, Math.max(0, chart.valToPos(time, "x"))),
    );
    chart.setSelect({ left, width: Math.max(2, right - left), top: 0, height: chart.over.clientHeight }, false);
  };
  const select = (chart: uPlot) => {
    const { left, width: wide } = chart.select;
    if (wide > 0) scene.onSelect({ from: chart.posToVal(left, "x"), to: chart.posToVal(left + wide, "x") });
  };
  const options: uPlot.Options = {
    width,
    height,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { setScale: false }, points: { show: false } },
    scales: { x: { time: !!scene.wallClock }, y: { range: (_, __, most) => [0, most * 1.05 || 1] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: scene.wallClock ? 110 : 60,
        values: scene.wallClock ? clock : (_, times) => times.map((time) => `${rounded(time)} s`),
      },
      { ...axis, size: 84, space: Math.min(24, height / 6), values: (_, values) => values.map(scene.format) },
    ],
    series: [
      {},
      {
        stroke: themed("over"),
        fill: blend("over", 0.2, "surface"),
        width: 1.5,
        points: { show: false },
        ...(scene.wallClock && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
      },
    ],
    hooks: { ready: [showSelection], setSelect: [select] },
  };
  return new uPlot(options, [scene.times, scene.values], parent);
}
