import { useMemo } from "preact/hooks";
import { frameColour, KIND_TINTS, MODULE_TINTS, themed, type Tint } from "../../drawing/palette";
import { percent, plural, ratio } from "../../logic/format";
import { subject } from "../../logic/place";
import type { Flame, FlameNode, Measured, Page } from "../../logic/replies";
import { change, usePlace } from "../../state/address";
import { resultPath, withQuery } from "../../state/api";
import { useAtom } from "../../state/atom";
import { exported } from "../../state/exported";
import { resultPulse } from "../../state/live";
import { useReply, useView } from "../../state/replies";
import { theme } from "../../state/theme";
import { amount } from "../parts/columns";
import { Check, Legend, Search, Select } from "../parts/controls";
import { FlameGraph } from "../parts/flame-graph";
import { useSettled } from "../parts/hooks";
import { Pane } from "../parts/pane";
import { show } from "./about";
import { FoldMenu, Toolbar } from "./filters";

const KIND_NAMES = {
  user: "Program",
  system: "System library",
  kernel: "Kernel",
  jit: "JIT-compiled",
  interpreted: "Interpreted",
  unknown: "Unknown",
};

/** The busiest modules of the whole result, so that neither a zoom nor a filter changes their colours. */
function useModuleTints(result: string, wanted: boolean): Map<string, Tint> {
  const path = withQuery(resultPath(result, "hotspots"), { "group-by": "module", limit: exported ? 0 : 20 });
  const rows = useReply<Page<Measured>>(wanted ? path : undefined, resultPulse).reply?.rows;
  return useMemo(() => {
    const modules = new Set(rows?.filter(({ kind }) => kind !== "kernel").map(({ module }) => module ?? ""));
    return new Map([...modules].map((module, rank) => [module, MODULE_TINTS[rank] ?? null]));
  }, [rows]);
}

export function FlameView() {
  const place = usePlace();
  useAtom(theme);
  const highlight = useSettled(place.search);
  const loading = useView<Flame>("flame", { path: place.path, inverted: place.inverted, highlight });
  const byModule = place.colour === "module";
  const moduleTints = useModuleTints(place.result ?? "", byModule);
  const group = (node: FlameNode): [string, Tint] => {
    if (!byModule || node.kind === "kernel") return [KIND_NAMES[node.kind], KIND_TINTS[node.kind]];
    const tint = moduleTints.get(node.module) ?? null;
    return [tint ? node.module : "Other", tint];
  };
  const matched = loading.reply?.matched_share;
  const paint = (node: FlameNode) =>
    matched === undefined || node.matched
      ? { fill: frameColour(group(node)[1], node.function), ink: themed("on-frame") }
      : { fill: themed("sunken"), ink: themed("muted") };

  const graph = (reply: Flame) => {
    const format = amount(reply.unit);
    const groups = new Map([...reply.ancestors, ...reply.rows].map(group));
    return (
      <FlameGraph
        graph={reply}
        paint={paint}
        describe={(node) =>
          `${format(node.total)} (${percent(ratio(node.total, reply.total))}) · self ${format(node.self)} · ${plural(node.total_samples, "sample")}`
        }
        footer={<Legend entries={[...groups].map(([name, tint]) => [name, frameColour(tint)])} />}
        onZoom={(path, node) => change({ path, ...(node && subject(node)) })}
        onOpen={(node) => show("source", node)}
      />
    );
  };
  const end = (
    <>
      {place.path && (
        <button class="button" onClick={() => change({ path: undefined })}>
          Reset zoom
        </button>
      )}
      <Select
        label="Colour"
        choices={{ kind: "Kind of code", module: "Module" }}
        value={place.colour ?? "kind"}
        onChange={(value) => change({ colour: value !== "kind" && value })}
      />
      <FoldMenu />
    </>
  );
  return (
    <>
      <Toolbar end={end}>
        <Search label="Search functions" />
        {matched !== undefined && (
          <b class="number" role="status">
            {percent(matched)} matched
          </b>
        )}
        {!exported && (
          <Check
            label="Inverted"
            checked={place.inverted}
            onChange={(inverted) => change({ inverted, path: undefined })}
          />
        )}
      </Toolbar>
      <Pane
        loading={loading}
        what={place.path ? "samples under the zoomed frame" : "flame graph"}
        isEmpty={(reply) => !reply.rows.length && !reply.ancestors.at(-1)?.total}
      >
        {graph}
      </Pane>
    </>
  );
}
