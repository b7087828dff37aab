import { isSerious } from "../../logic/diagnoses";
import { encode, subject, type Changes, type Place } from "../../logic/place";
import type { Diagnosis, Measured } from "../../logic/replies";
import { largest } from "../../logic/states";
import { adjust, change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { Search, Select } from "../parts/controls";
import { Grid } from "../parts/grid";
import { useKept, useSettled } from "../parts/hooks";
import { hasNoRows, Pane } from "../parts/pane";
import { atLine, show } from "./about";
import { FoldMenu, Toolbar } from "./filters";
import { ClassLegend, ColumnMenu, FunctionName, isChosen, measureColumns } from "./measures";
import { usePagedView } from "./paging";
import { HeaviestStacks } from "./stacks";

interface Grouping {
  title: string;
  /** The filters that leave a row's samples. */
  query: (row: Measured) => Changes;
  /** A double click filters by the row, and shows what is inside it. */
  narrows?: boolean;
}

/** A row with no time of its own has only stacks that pass through it. */
const BY_FUNCTION: Grouping = {
  title: "Function",
  query: (row) => ({ function: row.function_full, ...(row.self > 0 && { self: true, module: row.module }) }),
};

const GROUPINGS: Record<string, Grouping> = {
  function: BY_FUNCTION,
  module: { title: "Module", query: ({ module }) => ({ module }), narrows: true },
  file: { title: "Source file", query: ({ file, self }) => ({ file, self: self > 0 }) },
  line: { title: "Source line", query: ({ file, line, self }) => ({ file, line, self: self > 0 }) },
  thread: { title: "Thread", query: ({ tid }) => ({ tid }), narrows: true },
  process: { title: "Process", query: ({ pid }) => ({ pid }), narrows: true },
  cpu: { title: "CPU", query: ({ cpu }) => ({ cpu }), narrows: true },
};

const TITLES = Object.fromEntries(Object.entries(GROUPINGS).map(([name, { title }]) => [name, title]));

/** A selected function is also the subject of the other views. */
const selection = (row: Measured, grouping: Grouping): Changes =>
  grouping === BY_FUNCTION
    ? subject(row)
    : { select: encode({ name: row.name, pid: row.pid, tid: row.tid, file: row.file }) };

const holds = (place: Place, changes: Changes) =>
  Object.entries(changes).every(([name, value]) => place[name] === (value || undefined));

/** Calls that were counted for only part of the time would mislead without their note. */
const isAboutColumns = (diagnosis: Diagnosis) => isSerious(diagnosis) || diagnosis.code === "call-counting";

export function Hotspots() {
  const place = usePlace();
  const groupBy = place["group-by"] ?? "function";
  const grouping = GROUPINGS[groupBy] ?? BY_FUNCTION;
  const { loading, grid } = usePagedView<Measured>("hotspots", "self", {
    "group-by": place["group-by"],
    search: useSettled(place.search),
  });
  const { reply } = loading;

  // Bars keep the scale of the first page while the table scrolls.
  const top = useKept("", reply?.offset ? undefined : reply?.rows) ?? [];
  const scale = largest([...top, ...grid.rows].map((row) => row.self));
  const choices = reply
    ? measureColumns({ reply, by: "self", scale, isCode: ["function", "line"].includes(groupBy) })
    : [];

  const isSelected = (row: Measured) => holds(place, selection(row, grouping));
  const selected = useKept(`${groupBy} ${place.function} ${place.select}`, grid.rows.find(isSelected)) ?? top[0];
  const at = (row: Measured) => (groupBy === "line" ? atLine(row) : undefined);
  const open = (row: Measured) => {
    if (row.function) show("source", row, at(row));
    else if (grouping.narrows) change({ ...grouping.query(row), "group-by": undefined, select: undefined });
  };
  const name = {
    title: grouping.title,
    sort: "name",
    width: 220,
    grow: 3,
    cell: (row: Measured) => <FunctionName row={row} at={at(row)} />,
  };
  return (
    <>
      <Toolbar
        end={
          <>
            <ClassLegend rows={top} unit={reply?.unit} />
            <FoldMenu />
            <ColumnMenu choices={choices} />
          </>
        }
      >
        <Search label="Search functions" />
        {!exported && (
          <Select
            label="Group by"
            choices={TITLES}
            value={groupBy}
            onChange={(value) => change({ "group-by": value !== "function" && value, select: undefined })}
          />
        )}
      </Toolbar>
      <Pane loading={loading} what="hotspots" isEmpty={hasNoRows} concerns={isAboutColumns}>
        {() => (
          <div class="split">
            <Grid
              {...grid}
              label="Hotspots"
              columns={[name, ...choices.filter(isChosen)]}
              isSelected={isSelected}
              onSelect={(row) => adjust(selection(row, grouping))}
              onOpen={open}
              onKey={(key, row) => key === "c" && !!row.function && (show("callers", row), true)}
            />
            {selected && (
              <HeaviestStacks name={selected.name ?? ""} query={grouping.query(selected)} held={loading.stale} />
            )}
          </div>
        )}
      </Pane>
    </>
  );
}
