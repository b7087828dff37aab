import { useState } from "preact/hooks";
import { matches, type Process } from "../../logic/agent";
import { percent } from "../../logic/format";
import { sorted } from "../../logic/sorting";
import { usePlace } from "../../state/address";
import { steadyPulse } from "../../state/live";
import { useReply } from "../../state/replies";
import { numberColumn, Text, textColumn } from "../parts/columns";
import { Grid, useSorting, type Column, type GridProps } from "../parts/grid";
import { useKept } from "../parts/hooks";
import { Nothing, Pane } from "../parts/pane";

const COLUMNS: Column<Process>[] = [
  textColumn("Process", "name", 100, 1, ""),
  numberColumn("PID", "pid", String, 72),
  numberColumn("CPU", "cpu", percent, 72, "100% is one CPU"),
  textColumn("User", "user", 76),
  {
    title: "Command",
    sort: "command",
    width: 100,
    grow: 2,
    cell: ({ command, container }) => (
      <div class="row">
        {container && <span class="badge">{container.slice(0, 24)}</span>}
        <Text text={command} class="mono muted" />
      </div>
    ),
  },
];

type ProcessesProps = Pick<GridProps<Process>, "isSelected" | "onSelect" | "onOpen"> & { action?: Column<Process> };

/** The machine's processes, live, narrowed by the address's `search`. */
export function Processes({ action, ...handlers }: ProcessesProps) {
  const { search = "" } = usePlace();
  const sorting = useSorting("cpu", "process-sort");
  const loading = useReply<{ rows: Process[] }>("processes", steadyPulse);
  // Rows hold still while the user aims at one, so that a click or a key never lands on another process.
  const [pointing, setPointing] = useState(false);
  const [keyed, setKeyed] = useState(false);
  const aiming = pointing || keyed;
  const held = useKept(`${aiming} ${search}`, aiming ? loading.reply?.rows : undefined, "first");
  return (
    <div
      class="fill"
      onPointerEnter={() => setPointing(true)}
      onPointerLeave={() => setPointing(false)}
      onKeyDown={() => setKeyed(true)}
      onFocusOut={() => setKeyed(false)}
    >
      <Pane loading={loading} what="processes">
        {({ rows }) => {
          const found = (held ?? rows).filter((row) =>
            matches(search, row.name, row.pid, row.user, row.command, row.container),
          );
          if (!found.length)
            return (
              <Nothing
                title={`No process matches “${search}”. Names, commands, users, ids and containers are searched.`}
              />
            );
          return (
            <Grid
              label="Processes"
              rows={sorted(found, sorting.sort, sorting.reverse)}
              columns={action ? [...COLUMNS, action] : COLUMNS}
              rowHeight={30}
              sorting={sorting}
              {...handlers}
            />
          );
        }}
      </Pane>
    </div>
  );
}
