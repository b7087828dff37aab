// Bottom-up, top-down, and the callers and callees of one function.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { percent } from "../../logic/format";
import type { Changes } from "../../logic/place";
import type { Measured, Tree, TreeNode } from "../../logic/replies";
import { largest } from "../../logic/states";
import { change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { useView, type Loading } from "../../state/replies";
import { branchQuery } from "../../state/tree";
import { amount, Text } from "../parts/columns";
import { Search, Select } from "../parts/controls";
import { useSorting } from "../parts/grid";
import { useSettled } from "../parts/hooks";
import { hasNoRows, Pane } from "../parts/pane";
import { linkTo, useSubject } from "./about";
import { FoldMenu, Toolbar } from "./filters";
import { ClassLegend, ColumnMenu, isChosen, measureColumns, type Choice } from "./measures";
import { HeaviestStacks } from "./stacks";
import { TreeTable } from "./tree-table";

const FIRST_ROOTS = 200;
const GROUPS = { function: "Function", module: "Module", thread: "Thread", process: "Process" };
const GROUP_FILTERS: Record<string, "module" | "tid" | "pid"> = { module: "module", thread: "tid", process: "pid" };

function choicesFor(reply: Tree | undefined): Choice[] {
  return reply
    ? measureColumns({ reply, by: "total", scale: largest(reply.rows.map((node) => node.total)), isCode: true })
    : [];
}

/** Towards the callers, a node's figures are of the first function's time, so it has no self time to show. */
const withoutSelf = (choices: Choice[]) => choices.filter(({ id }) => !id.startsWith("self"));

function bottomUpChoices(reply: Tree | undefined): Choice[] {
  const hint = "A function's own time, and below it the part that came by each caller";
  return withoutSelf(choicesFor(reply)).map((choice) =>
    choice.id.startsWith("total") ? { ...choice, title: choice.title.replace("Total", "Self"), hint } : choice,
  );
}

function TreeToolbar({ reply, choices, children }: { reply?: Tree; choices: Choice[]; children: ComponentChildren }) {
  const end = (
    <>
      <ClassLegend rows={reply?.rows ?? []} unit={reply?.unit} />
      <FoldMenu />
      <ColumnMenu choices={choices} />
    </>
  );
  return <Toolbar end={end}>{children}</Toolbar>;
}

function useOrder() {
  const sorting = useSorting("total");
  return { sorting: exported ? undefined : sorting, order: { sort: sorting.sort, reverse: sorting.reverse } };
}

/** The rows of the hotspots, as the top of a tree that is grouped the same way. */
function groupNodes(rows: Measured[], filter: (typeof GROUP_FILTERS)[string]): TreeNode[] {
  return rows.map((row) => {
    const figures = { self: 0, total: row.self, total_samples: row.samples, total_margin: row.margin };
    return { ...row, ...figures, id: encodeURIComponent(row[filter] ?? ""), depth: 0, more: true };
  });
}

function useTop(view: string, query: Changes, groupBy: string | undefined, limit: number): Loading<Tree> {
  const filter = GROUP_FILTERS[groupBy ?? ""];
  const shape = view === "top-down" ? { depth: 128, "min-share": 0.005 } : { depth: 1, "min-share": 0 };
  const loading = useView<Tree>(
    filter ? "hotspots" : view,
    filter ? { "group-by": groupBy, limit } : { ...query, ...shape, limit },
  );
  const { reply } = loading;
  return {
    ...loading,
    reply: useMemo(
      () =>
        reply && filter
          ? {
              ...reply,
              rows: groupNodes(
                reply.rows.filter((row) => row.self),
                filter,
              ),
            }
          : reply,
      [reply, filter],
    ),
  };
}

function CallTree({ view }: { view: "bottom-up" | "top-down" }) {
  const place = usePlace();
  const isTopDown = view === "top-down";
  const groupBy = place["group-by"];
  const groupFilter = GROUP_FILTERS[groupBy ?? ""];
  const { sorting, order } = useOrder();
  const [limit, setLimit] = useState(FIRST_ROOTS);
  const query = { ...order, search: useSettled(place.search) };
  const loading = useTop(view, query, groupBy, limit);
  const choices = (isTopDown ? choicesFor : bottomUpChoices)(loading.reply);

  const first = loading.reply?.rows[0];
  const selected = place["open-at"]?.replace(/\+$/, "");
  const name = selected ? (place.function ?? "") : (first?.name ?? first?.function_full ?? "");
  const stacks = {
    ...branchQuery(selected ?? String(first?.id), groupFilter),
    search: query.search,
    inverted: !isTopDown,
  };
  const regroup = (value: string) =>
    change({ "group-by": value !== "function" && value, open: undefined, "open-at": undefined });
  return (
    <>
      <TreeToolbar reply={loading.reply} choices={choices}>
        {!exported && <Search label="Search functions" />}
        {!exported && <Select label="Group by" choices={GROUPS} value={groupBy ?? "function"} onChange={regroup} />}
      </TreeToolbar>
      <Pane loading={loading} what="call tree" isEmpty={hasNoRows}>
        {(reply) => (
          <div class="split">
            <TreeTable
              title={isTopDown ? "Function and its callees" : "Function and its callers"}
              source={{ view, query, groupFilter, top: reply.rows, name: "open", startsOpen: isTopDown }}
              columns={choices.filter(isChosen)}
              sorting={sorting}
              setsSubject
              onNearEnd={() => !loading.stale && (reply.row_count ?? 0) > limit && setLimit(limit * 2)}
            />
            <HeaviestStacks name={name} query={stacks} />
          </div>
        )}
      </Pane>
    </>
  );
}

// Keyed, so that the top of one grouping is never on show as that of another.
export const BottomUp = () => <CallTree key={usePlace()["group-by"]} view="bottom-up" />;
export const TopDown = () => <CallTree key={usePlace()["group-by"]} view="top-down" />;

function Relatives({
  loading,
  relation,
  query,
  columns,
}: {
  loading: Loading<Tree>;
  relation: "caller" | "callee";
  query: Changes;
  columns: Choice[];
}) {
  const { sorting } = useOrder();
  const rows = loading.reply?.rows;
  const top = useMemo(() => rows?.filter((node) => node.relation === relation) ?? [], [rows, relation]);
  const isCaller = relation === "caller";
  if (!top.length)
    return (
      <p class="state plain brief">
        {isCaller
          ? "Nothing calls it: it is at the root of its stacks."
          : "All its time is in its own code: no sample was in a callee."}
      </p>
    );
  const source = { view: "callers", query: { ...query, inverted: isCaller }, top, name: `${relation}s`, relation };
  return (
    <TreeTable
      title={isCaller ? "Called by" : "Calls"}
      source={source}
      columns={isCaller ? withoutSelf(columns) : columns}
      sorting={sorting}
    />
  );
}

export function Callers() {
  const named = useSubject(usePlace());
  const query = { ...named, ...useOrder().order };
  const loading = useView<Tree>("callers", named === null ? null : { ...query, depth: 1, limit: 0, "min-share": 0 });
  const choices = choicesFor(loading.reply);
  const shared = { loading, query, columns: choices.filter(isChosen) };
  return (
    <>
      <TreeToolbar reply={loading.reply} choices={choices}>
        <span class="muted">Select a function in any table to see it here</span>
      </TreeToolbar>
      <Pane loading={loading} what="callers" isEmpty={(reply) => !reply.subject}>
        {({ subject, unit }) =>
          subject && (
            <div class="split">
              <div class="fill">
                <Relatives {...shared} relation="caller" />
                <div class="toolbar slim subject">
                  <Text text={subject.function_full} class="mono grow" />
                  <span class="number">
                    Total {amount(unit)(subject.total)} ({percent(subject.total_share)}) · Self{" "}
                    {amount(unit)(subject.self)} ({percent(subject.self_share)})
                  </span>
                  <a class="button small" href={linkTo("source", subject)}>
                    Source
                  </a>
                </div>
                <Relatives {...shared} relation="callee" />
              </div>
              <HeaviestStacks name={subject.function ?? ""} query={{ function: subject.function_full }} />
            </div>
          )
        }
      </Pane>
    </>
  );
}
