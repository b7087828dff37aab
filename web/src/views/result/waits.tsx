import { count, duration, plural, ratio, seconds } from "../../logic/format";
import type { Wait } from "../../logic/replies";
import { largest } from "../../logic/states";
import { adjust, usePlace } from "../../state/address";
import { Bar, numberColumn, Text, textColumn } from "../parts/columns";
import { Grid, type Column } from "../parts/grid";
import { useKept } from "../parts/hooks";
import { hasNoRows, Nothing, Pane } from "../parts/pane";
import { show } from "./about";
import { Toolbar } from "./filters";
import { usePagedView } from "./paging";
import { Side, StackList } from "./stacks";

export const waitKey = (wait: Wait) => `${wait.kind} ${wait.object} ${wait.function}`;

export function waitColumns(rows: Wait[]): Column<Wait>[] {
  const scale = largest(rows.map((wait) => wait.wait_s));
  return [
    {
      title: "Object",
      sort: "object",
      width: 110,
      grow: 2,
      cell: ({ object }) => <Text text={object || "–"} class={object ? "mono" : "muted"} />,
    },
    textColumn("Kind", "kind", 92),
    textColumn("Waiting function", "function", 130, 2, "mono"),
    numberColumn("Wait time", "wait_s", seconds),
    { title: "Share", width: 60, grow: 1, cell: (wait) => <Bar scale={scale} parts={[["wait", wait.wait_s]]} /> },
    numberColumn("Waits", "count", count, 80),
  ];
}

const DETAILS: Column<Wait>[] = [
  numberColumn("Mean", "mean_s", duration),
  numberColumn("Threads", "threads", count, 80),
];

function WaitStacks({ wait }: { wait: Wait }) {
  const stacks = (wait.stacks ?? []).map(({ wait_s, count: waits, frames, waker }) => ({
    frames,
    share: ratio(wait_s, wait.wait_s),
    title: `${seconds(wait_s)} · ${plural(waits, "wait")}`,
    then: waker ? { title: `Woken by ${waker.name} ${waker.tid}`, frames: waker.frames } : undefined,
  }));
  return (
    <Side title="Stacks and wakers" heading={<Text text={wait.object} class="mono muted" />}>
      {stacks.length ? (
        <StackList stacks={stacks} metric="wait" />
      ) : (
        <Nothing title="No stack was recorded for these waits." />
      )}
    </Side>
  );
}

export function Waits() {
  const { select } = usePlace();
  const { loading, grid } = usePagedView<Wait>("waits", "wait_s", { metric: undefined, event: undefined });
  const top = useKept("", grid.offset ? undefined : grid.rows) ?? grid.rows;
  const isSelected = (wait: Wait) => waitKey(wait) === select;
  const selected = useKept(select ?? "", grid.rows.find(isSelected)) ?? top[0];
  return (
    <>
      <Toolbar measured={false} />
      <Pane loading={loading} what="waits" isEmpty={hasNoRows}>
        {() => (
          <div class="split">
            <Grid
              {...grid}
              label="Waits"
              columns={[...waitColumns(top), ...DETAILS]}
              isSelected={isSelected}
              onSelect={(wait) => adjust({ select: waitKey(wait) })}
              onOpen={(wait) => show("source", wait, { metric: "wait", event: undefined })}
            />
            {selected && <WaitStacks wait={selected} />}
          </div>
        )}
      </Pane>
    </>
  );
}
