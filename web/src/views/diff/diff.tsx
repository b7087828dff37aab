// Two results compared: by function, and as a flame graph of the later one coloured by what changed.
import { blend, themed } from "../../drawing/palette";
import { relative, verdict, type Diff, type Difference, type DiffFlame, type DiffRow } from "../../logic/difference";
import { percent, ratio, signed } from "../../logic/format";
import { subject, type Changes } from "../../logic/place";
import type { Summary, Unit } from "../../logic/replies";
import { bothSides, partOf, swapped } from "../../logic/sides";
import { largest } from "../../logic/states";
import { change, go, href, place, usePlace } from "../../state/address";
import { resultPath, withQuery } from "../../state/api";
import { useAtom } from "../../state/atom";
import { listPulse } from "../../state/live";
import { useReply } from "../../state/replies";
import { theme } from "../../state/theme";
import { useResults } from "../agent/results";
import { amount, Bar, numberColumn, textColumn } from "../parts/columns";
import { Check, IconButton, Legend, Search, Segments, Terms } from "../parts/controls";
import { FlameGraph } from "../parts/flame-graph";
import { Grid, type Column } from "../parts/grid";
import { useKept, useSettled } from "../parts/hooks";
import { hasNoRows, Nothing, Pane } from "../parts/pane";
import { Measure } from "../result/filters";
import { usePages } from "../result/paging";
import { TopBar } from "../top-bar";
import { SidePicker } from "./side-picker";

const SCALES = { absolute: "Time", share: "Share", rate: "Per second" };

function diffPath(query: Changes): string {
  const { by, metric, event } = place.value;
  return withQuery("diff", { ...bothSides(place.value), by, metric, event, ...query });
}

/** On the later side, unless the function has gone from there. */
function showSource(row: Difference & { function: string; module: string; with_callees?: Difference }): void {
  const { metric, event } = place.value;
  const side = (row.with_callees ?? row).after ? "after" : "before";
  go({ ...partOf(place.value, side), metric, event, view: "source", ...subject(row) });
}

function Whole({ whole, unit }: { whole: Difference; unit: Unit }) {
  const format = amount(unit);
  return (
    <div class="toolbar padded">
      <Terms
        class="figures"
        terms={{
          Before: format(whole.before),
          After: format(whole.after),
          Difference: `${signed(whole.delta, format)} (${relative(whole)})`,
          "Difference per second": place.value.by === "rate" && signed(whole.change, format),
        }}
      />
    </div>
  );
}

function columns(unit: Unit, scale: number): Column<DiffRow>[] {
  const byShare = place.value.by === "share";
  const format = byShare ? percent : amount(unit);
  const delta = (difference: Difference) => (
    <span class={difference.significant ? "strong" : "muted"}>
      {signed(difference.change, (size) => (place.value.by === "rate" ? `${format(size)}/s` : format(size)))}
    </span>
  );
  const bar = (row: DiffRow) => (
    <div class="diverging">
      <Bar scale={scale} parts={[[row.significant ? "faster" : "idle", -row.change]]} />
      <Bar scale={scale} parts={[[row.significant ? "slower" : "idle", row.change]]} />
    </div>
  );
  return [
    textColumn("Function", "function", 200, 3, "mono"),
    numberColumn("Before", byShare ? "before_share" : "before", format),
    numberColumn("After", byShare ? "after_share" : "after", format),
    { title: "Difference", width: 104, numeric: true, cell: delta },
    { title: "Change", width: 140, grow: 1.5, cell: bar },
    {
      title: "Verdict",
      width: 104,
      cell: (row) => (
        <span class={row.significant ? `badge ${row.change > 0 ? "error" : "faster"}` : "muted"}>{verdict(row)}</span>
      ),
    },
    { title: "With callees", width: 112, numeric: true, cell: (row) => delta(row.with_callees) },
    textColumn("Module", "module", 110, 1),
  ];
}

function DiffTable() {
  const { pages, onRange } = usePages();
  const loading = useReply<Diff>(diffPath({ ...pages, search: useSettled(usePlace().search) }), listPulse);
  const top = useKept("", loading.reply?.offset ? undefined : loading.reply?.rows) ?? [];
  const scale = largest(top.map((row) => Math.abs(row.change)));
  return (
    <Pane loading={loading} what="differences" isEmpty={hasNoRows}>
      {({ rows, offset, row_count, unit, whole }) => (
        <>
          <Whole whole={whole} unit={unit} />
          <Grid
            label="Differences"
            rows={rows}
            offset={offset}
            count={row_count}
            columns={columns(unit, scale)}
            onRange={onRange}
            onOpen={showSource}
          />
        </>
      )}
    </Pane>
  );
}

function DiffGraph() {
  const { path, inverted } = usePlace();
  useAtom(theme);
  const loading = useReply<DiffFlame>(diffPath({ view: "flame", path, inverted }), listPulse);
  const graph = (reply: DiffFlame) => {
    const format = amount(reply.unit);
    const most = largest([...reply.ancestors, ...reply.rows].map((node) => Math.abs(node.change)));
    const shade = (by: number) => blend(by > 0 ? "slower" : "faster", 0.25 + 0.45 * Math.abs(by), "surface");
    const legend: [string, string][] = [
      ["Slower", shade(1)],
      ["Faster", shade(-1)],
      ["Within noise", themed("line")],
    ];
    return (
      <>
        <Whole whole={reply.whole} unit={reply.unit} />
        <FlameGraph
          graph={reply}
          paint={(node) => ({ fill: node.significant ? shade(ratio(node.change, most)) : themed("line") })}
          describe={(node) =>
            `${format(node.before)} (${percent(node.before_share)}) → ${format(node.after)} (${percent(node.after_share)}): ${verdict(node)}`
          }
          footer={<Legend entries={legend} />}
          onZoom={(zoomed) => change({ path: zoomed })}
          onOpen={showSource}
        />
      </>
    );
  };
  return (
    <Pane loading={loading} what="flame graph" isEmpty={(reply) => !reply.total}>
      {graph}
    </Pane>
  );
}

export function DiffPage() {
  const current = usePlace();
  const { before = "", after = "", view = "hotspots" } = current;
  const results = useResults().reply?.rows ?? [];
  const stretch = { since: current["after-since"], until: current["after-until"] };
  const later = useReply<Summary>(after ? withQuery(resultPath(after, "summary"), stretch) : undefined).reply;
  const Content = view === "flame" ? DiffGraph : DiffTable;
  return (
    <>
      <TopBar title="Compare" tabbed />
      <nav class="tabs" aria-label="Views">
        {Object.entries({ hotspots: "Functions", flame: "Flame graph" }).map(([name, title]) => (
          <a key={name} href={href({ ...current, view: name })} aria-current={name === view ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <main class="sheet">
        <div class="toolbar">
          <SidePicker side="before" results={results} />
          <IconButton
            icon="compare"
            label="Swap before and after"
            onClick={() => change({ ...swapped(current), path: undefined })}
          />
          <SidePicker side="after" results={results} />
        </div>
        <div class="toolbar">
          <Segments
            label="Compare by"
            choices={SCALES}
            value={current.by ?? "absolute"}
            onChange={(by) => change({ by: by !== "absolute" && by })}
          />
          <Measure about={later} />
          <div class="row end trailing">
            {view === "flame" ? (
              <Check
                label="Inverted"
                checked={current.inverted}
                onChange={(inverted) => change({ inverted, path: undefined })}
              />
            ) : (
              <Search label="Search functions" />
            )}
          </div>
        </div>
        {before && after ? (
          <Content />
        ) : (
          <Nothing title="Pick the result from before the change, and the one from after it." />
        )}
      </main>
    </>
  );
}
