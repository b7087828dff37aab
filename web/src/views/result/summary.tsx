import { isLive } from "../../logic/agent";
import { byCode } from "../../logic/diagnoses";
import { bytes, count, dateTime, duration, percent, plural, rounded, seconds } from "../../logic/format";
import { inView } from "../../logic/place";
import type { Diagnosis, Measured, Summary } from "../../logic/replies";
import { largest } from "../../logic/states";
import { go, href, place } from "../../state/address";
import { useView } from "../../state/replies";
import { amount, numberColumn, Text, textColumn } from "../parts/columns";
import { Card, Terms } from "../parts/controls";
import { Grid, type Column } from "../parts/grid";
import { Diagnoses, Folded, Pane } from "../parts/pane";
import { linkTo, show } from "./about";
import { Metrics, Totals } from "./counters";
import { Toolbar } from "./filters";
import { Histogram } from "./histogram";
import { barColumn, ClassLegend } from "./measures";
import { Frames } from "./stacks";
import { waitColumns, waitKey } from "./waits";

const TELLING_SAMPLES = 100;

function More({ view }: { view: string }) {
  return (
    <a class="button quiet small" href={href(inView(place.value, view))}>
      All {view}
    </a>
  );
}

function Figures(summary: Summary) {
  const time = (value: number | null) => value !== null && duration(value);
  const ifAny = (value: number | null) => !!value && duration(value);
  // A format without times, such as folded stacks, has no threads either.
  const terms = {
    Elapsed: ifAny(summary.elapsed_s),
    Paused: ifAny(summary.paused_s),
    "CPU time": time(summary.cpu_s),
    Effective: time(summary.effective_s),
    Spin: time(summary.spin_s),
    Overhead: ifAny(summary.overhead_s),
    Wait: time(summary.wait_s),
    Threads: summary.elapsed_s > 0 && count(summary.threads),
    Samples: count(summary.samples),
    "Whole stacks": summary.complete_stacks !== null && percent(summary.complete_stacks),
  };
  return <Terms class="figures" terms={terms} />;
}

function TopHotspots(summary: Summary) {
  const { hotspots } = summary;
  const name = (row: Measured) => (
    <a href={linkTo("source", row)}>
      <Text text={row.function} hint={row.function_full} class="mono" />
    </a>
  );
  const columns: Column<Measured>[] = [
    { title: "Function", width: 150, grow: 3, cell: name },
    numberColumn("Self", "self", amount(summary.unit)),
    numberColumn("Self %", "self_share", percent, 64),
    barColumn("self", largest(hotspots.map((row) => row.self)), summary),
    textColumn("Module", "module", 110, 1),
  ];
  const actions = (
    <>
      <ClassLegend rows={hotspots} unit={summary.unit} />
      <More view="hotspots" />
    </>
  );
  return (
    <Card title="Top hotspots" actions={actions} class={summary.histogram.length ? "" : "wide"}>
      <Grid fitted label="Top hotspots" rows={hotspots} columns={columns} onOpen={(row) => show("source", row)} />
    </Card>
  );
}

function OpenMp({ serial_s, regions }: NonNullable<Summary["openmp"]>) {
  const columns: Column<(typeof regions)[number]>[] = [
    textColumn("Parallel region", "function", 160, 1, "mono"),
    numberColumn("Elapsed", "elapsed_s", seconds),
    numberColumn("Imbalance", "imbalance_s", seconds, 100, "Elapsed time that an even split of the work would save"),
  ];
  return (
    <Card title="OpenMP" class="wide" actions={<span class="muted">Serial time: {duration(serial_s)}</span>}>
      <Grid fitted label="Parallel regions" rows={regions} columns={columns} onOpen={(row) => show("source", row)} />
    </Card>
  );
}

function Deadlock({ threads }: { threads: NonNullable<Summary["deadlocks"]>[number] }) {
  return (
    <Card title="Deadlock" class="wide">
      <div class="metrics">
        {threads.map(({ tid, name, object, frames }) => (
          <div key={tid}>
            <h3 class="clip">
              {name} {tid} waits for {object}
            </h3>
            <Frames frames={frames.filter(({ kind }) => kind !== "kernel")} metric="wait" />
          </div>
        ))}
      </div>
    </Card>
  );
}

function Collection({ platform, ...summary }: Summary) {
  const collection = {
    Command: platform.command && <code>{platform.command}</code>,
    Folder: platform.cwd,
    Target: `${summary.target}${summary.processes > 1 ? `, ${count(summary.processes)} processes` : ""}`,
    Analysis: `${summary.analysis}, captured with ${summary.capture}`,
    Events: summary.events.map((event) => `${event.name}: ${plural(event.samples, "sample")}`).join("\n"),
    "Lost samples": count(summary.lost_samples),
    Started: dateTime(platform.started ?? ""),
    Stopped: platform.stopped && `${dateTime(platform.stopped)} (${summary.stop_reason || summary.state})`,
    "Result size": bytes(platform.result_bytes),
  };
  const machine = {
    Host: platform.host || "unknown",
    System: platform.os,
    Kernel: `${platform.kernel} ${platform.architecture}`.trim(),
    CPU: platform.cpu,
    Frequency: platform.frequency_hz > 0 && `${rounded(platform.frequency_hz / 1e9)} GHz`,
    "Logical CPUs":
      platform.logical_cpus > 0 &&
      `${platform.logical_cpus}, of which the target could use ${rounded(summary.usable_cpus)}`,
  };
  return (
    <>
      <Card title="Collection">
        <Terms class="facts padded" terms={collection} />
      </Card>
      <Card title="Platform">
        <Terms class="facts padded" terms={machine} />
      </Card>
    </>
  );
}

function headline({ finding, hotspots: [hottest], state, unit, event, samples, diagnostics }: Summary): string {
  if (finding) return finding;
  if (diagnostics.some(({ code }) => code === "target-failed")) return "The target failed.";
  if (!hottest) return isLive(state) ? "Waiting for the first samples…" : "There are no samples.";
  if (samples < TELLING_SAMPLES) return "There are too few samples for a finding.";
  return `The top hotspot is ${hottest.function}, with ${percent(hottest.self_share)} of ${unit === "events" ? event : "the time"}.`;
}

/** How a target failed, with its last stacks, matters more than its hotspots. */
const isAside = ({ severity, code }: Diagnosis) => severity === "warning" && code !== "target-failed";

function Cards(summary: Summary) {
  const { diagnostics, waits, counters, openmp } = summary;
  const hasHotspots = summary.hotspots.length > 0;
  // Notes go to the end, unless they may be what explains an empty result.
  const isExplained = hasHotspots || diagnostics.some(({ severity }) => severity === "error");
  const urgent = diagnostics.filter(({ severity }) => severity !== "info" || !isExplained);
  const notes = diagnostics.filter((diagnosis) => !urgent.includes(diagnosis));
  return (
    <div class="page sided">
      <section class="stack wide" aria-label="Finding">
        <p class="finding">{headline(summary)}</p>
        <Figures {...summary} />
        {byCode(urgent).map((alike, index) =>
          hasHotspots && alike.every(isAside) ? (
            <Folded key={index} diagnoses={alike} />
          ) : (
            <Diagnoses key={index} diagnoses={alike} />
          ),
        )}
      </section>
      {summary.deadlocks?.map((threads, index) => (
        <Deadlock key={index} threads={threads} />
      ))}
      {hasHotspots && <TopHotspots {...summary} />}
      {hasHotspots && summary.histogram.length > 0 && <Histogram histogram={summary.histogram} />}
      {!!openmp?.regions.length && <OpenMp {...openmp} />}
      {!!waits?.length && (
        <Card title="Top waits" class="wide" actions={<More view="waits" />}>
          <Grid
            fitted
            label="Top waits"
            rows={waits}
            columns={waitColumns(waits)}
            onOpen={(wait) => go(inView(place.value, "waits", { select: waitKey(wait) }))}
          />
        </Card>
      )}
      {counters && (
        <Card title="Counters" class="wide" actions={<More view="counters" />}>
          {counters.metrics.length ? <Metrics metrics={counters.metrics} /> : <Totals rows={counters.rows} />}
        </Card>
      )}
      <Collection {...summary} />
      <div class="stack wide">
        <Diagnoses diagnoses={notes} />
      </div>
    </div>
  );
}

export function SummaryView() {
  const loading = useView<Summary>("summary");
  return (
    <>
      <Toolbar />
      <Pane loading={loading} what="summary" quiet>
        {(summary) => (
          <div class="scroll backdrop">
            <Cards {...summary} />
          </div>
        )}
      </Pane>
    </>
  );
}
