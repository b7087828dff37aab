import { count, percent, seconds } from "../../logic/format";
import { inView } from "../../logic/place";
import type { Thread } from "../../logic/replies";
import { STATE_NAMES } from "../../logic/states";
import { adjust, go, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { Bar, numberColumn, textColumn } from "../parts/columns";
import { Legend } from "../parts/controls";
import { Grid, type Column } from "../parts/grid";
import { hasNoRows, Pane } from "../parts/pane";
import { Toolbar } from "./filters";
import { usePagedView } from "./paging";
import { HeaviestStacks } from "./stacks";

const STATES = ["running", "runnable", "waiting"] as const;

function states({ running_s, cpu_s, runnable_s, blocked_s, start_s, end_s }: Thread) {
  const values = [running_s ?? cpu_s ?? 0, runnable_s ?? 0, blocked_s ?? 0];
  const whole = Math.max(
    end_s - start_s,
    values.reduce((sum, value) => sum + value),
  );
  return <Bar scale={whole} parts={STATES.map((state, index) => [state, values[index] ?? 0, STATE_NAMES[state]])} />;
}

const COLUMNS: Column<Thread>[] = [
  textColumn("Thread", "name", 130, 2, "mono"),
  numberColumn("TID", "tid", String, 76),
  numberColumn("CPU time", "cpu_s", seconds),
  { ...numberColumn("Share", "share", percent, 72), sort: "value" },
  { title: "Lifetime", width: 100, grow: 2, cell: states },
  numberColumn("Runnable", "runnable_s", seconds, 92, "Ready to run, but without a CPU"),
  numberColumn("Waiting", "blocked_s", seconds),
  numberColumn("Switches", "switches", count),
  textColumn("Process", "process", 100, 1),
  numberColumn("PID", "pid", String, 76),
];

const keyOf = (thread: Thread) => `${thread.tid}@${thread.start_s}`;

export function Threads() {
  const place = usePlace();
  const { loading, grid } = usePagedView<Thread>("threads", "value");
  const selected = place.select?.split("@")[0] ?? grid.rows[0]?.tid;
  return (
    <>
      <Toolbar end={<Legend entries={STATES.map((state) => [STATE_NAMES[state], `var(--${state})`])} />} />
      <Pane loading={loading} what="threads" isEmpty={hasNoRows}>
        {() => (
          <div class="split">
            <Grid
              {...grid}
              label="Threads"
              columns={COLUMNS}
              isSelected={(thread) => keyOf(thread) === place.select}
              onSelect={(thread) => adjust({ select: keyOf(thread) })}
              onOpen={({ tid }) => exported || go(inView(place, "hotspots", { tid }))}
            />
            <HeaviestStacks name={`thread ${selected}`} query={{ tid: selected }} />
          </div>
        )}
      </Pane>
    </>
  );
}
