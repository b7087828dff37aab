import { useMemo } from "preact/hooks";
import {
  bytes,
  capitalised,
  count,
  eventAmount,
  isClock,
  percent,
  rounded,
  seconds,
  shortCount,
} from "../../logic/format";
import { selecting } from "../../logic/place";
import type { Counters, Metric } from "../../logic/replies";
import type { Span } from "../../logic/span";
import { change } from "../../state/address";
import { exported } from "../../state/exported";
import { useView } from "../../state/replies";
import { Chart } from "../parts/canvas";
import { figure, numberColumn, textColumn } from "../parts/columns";
import { Card } from "../parts/controls";
import { Grid, type Column } from "../parts/grid";
import { Diagnoses, hasNoRows, Pane } from "../parts/pane";
import { show, useOrigin } from "./about";
import { Toolbar } from "./filters";
import { FunctionName } from "./measures";

const FORMATS: Record<string, (value: number) => string> = {
  share: percent,
  bytes,
  hz: (value) => `${rounded(value / 1e9)} GHz`,
  cycles: (value) => `${rounded(value)} cycles`,
  "per-second": (value) => `${shortCount(value)}/s`,
  "per-1000-instructions": (value) => `${rounded(value)}/1k instr`,
};

const formatOf = (metric: Pick<Metric, "unit">) => FORMATS[metric.unit] ?? rounded;

/** Those that could not be measured come last, together under each reason. */
export function Metrics({ metrics }: { metrics: Metric[] }) {
  const absent = metrics.filter(({ value }) => value === null);
  return (
    <ul class="metrics">
      {metrics.map(
        ({ name, title, value, unit, poor, meaning }) =>
          value !== null && (
            <li key={name}>
              <span>{title}</span>
              <b class="number">
                {poor && <span class="badge warning">poor</span>} {formatOf({ unit })(value)}
              </b>
              <span class="muted">{meaning}</span>
            </li>
          ),
      )}
      {[...new Set(absent.map(({ reason }) => reason))].map((reason) => (
        <li key={reason} class="wide">
          <span>{capitalised(reason ?? "not measured")}</span>
          <span class="muted">
            Missing:{" "}
            {absent
              .filter((metric) => metric.reason === reason)
              .map(({ title }) => title)
              .join(", ")}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** These come over time only, under every analysis. */
const USAGE = [
  { name: "resident_bytes", title: "Resident memory", unit: "bytes" },
  { name: "page_faults_per_s", title: "Page faults", unit: "per-second" },
];

function OverTime({
  metric,
  times,
  values,
}: {
  metric: Pick<Metric, "title" | "unit">;
  times: number[];
  values: (number | null)[];
}) {
  const { unit } = metric;
  const origin = useOrigin() ?? 0;
  const scene = useMemo(
    () => ({
      times: times.map((time) => origin + time),
      values,
      wallClock: origin > 0,
      format: formatOf({ unit }),
      onSelect: ({ from, to }: Span) => exported || change(selecting({ from: from - origin, to: to - origin })),
    }),
    [times, values, unit, origin],
  );
  return (
    <Card title={metric.title}>
      <Chart label={`${metric.title} over time`} height={150} scene={scene} />
    </Card>
  );
}

const TOTALS: Column<Counters["rows"][number]>[] = [
  textColumn("Event", "event", 160, 1, "mono"),
  { title: "Count", width: 160, numeric: true, cell: (row) => figure(row.count, eventAmount(row.event)) },
  {
    title: "Per CPU second",
    width: 120,
    numeric: true,
    cell: (row) => figure(isClock(row.event) ? null : row.per_s, shortCount),
  },
  numberColumn("Counted", "counted_share", percent, 92, "The share of the time that the event had a counter"),
  {
    title: "Kind",
    width: 110,
    cell: ({ estimated }) => <span class="badge">{estimated ? "estimated" : "exact"}</span>,
  },
];

export const Totals = ({ rows }: Pick<Counters, "rows">) => <Grid fitted label="Totals" rows={rows} columns={TOTALS} />;

const LOADS: Column<Counters["loads"][number]>[] = [
  textColumn("Served from", "source", 140, 1, ""),
  numberColumn("Samples", "samples", count),
  numberColumn("Share", "share", percent),
  numberColumn("Mean latency", "mean_latency", formatOf({ unit: "cycles" }), 120),
];

function Functions({ functions, metrics }: Counters) {
  type Row = Counters["functions"][number];
  const measured = metrics.filter(({ name }) => functions.some((row) => row.metrics?.[name] != null));
  const column = (metric: Metric): Column<Row> => ({
    title: metric.title,
    hint: metric.meaning,
    width: 156,
    numeric: true,
    cell: (row) => (
      <>
        {row.poor?.includes(metric.name) && <span class="badge warning">poor</span>}{" "}
        {figure(row.metrics?.[metric.name], formatOf(metric))}
      </>
    ),
  });
  if (!measured.length) return null;
  const name: Column<Row> = { title: "Function", width: 200, grow: 1, cell: (row) => <FunctionName row={row} /> };
  return (
    <Card title="By function" class="wide">
      <Grid
        fitted
        label="Metrics by function"
        rows={functions}
        columns={[name, numberColumn("Self", "self_s", seconds), ...measured.map(column)]}
        onOpen={(row) => show("source", row)}
      />
    </Card>
  );
}

function CounterCards(reply: Counters) {
  const { rows, metrics, series, loads, diagnostics } = reply;
  return (
    <div class="page">
      <Card title="Metrics" class="wide">
        <Metrics metrics={metrics} />
      </Card>
      <Functions {...reply} />
      <Card title="Totals" class="wide">
        <Totals rows={rows} />
      </Card>
      {[...metrics, ...USAGE].map((metric) => {
        const values = series.metrics[metric.name];
        return (
          values?.some((value) => value !== null) && (
            <OverTime key={metric.name} metric={metric} times={series.time_s} values={values} />
          )
        );
      })}
      {loads.length > 0 && (
        <Card title="Loads" class="wide">
          <Grid fitted label="Loads" rows={loads} columns={LOADS} />
        </Card>
      )}
      <div class="stack wide">
        <Diagnoses diagnoses={diagnostics.filter(({ severity }) => severity === "info")} />
      </div>
    </div>
  );
}

export function CountersView() {
  const loading = useView<Counters>("counters", { metric: undefined });

  return (
    <>
      <Toolbar measured={false} />
      <Pane loading={loading} what="counters" isEmpty={hasNoRows}>
        {(reply) => (
          <div class="scroll backdrop">
            <CounterCards {...reply} />
          </div>
        )}
      </Pane>
    </>
  );
}
