// Bottom-up, top-down, and the callers and callees of one function.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { percent } from "../../logic/format";
import type { Changes } from "../../logic/place";
import type { Tree } from "../../logic/replies";
import { largest } from "../../logic/states";
import { usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { useView, type Loading } from "../../state/replies";
import { amount, Text } from "../parts/columns";
import { Search } from "../parts/controls";
import { useSorting } from "../parts/grid";
import { useSettled } from "../parts/hooks";
import { hasNoRows, Pane } from "../parts/pane";
import { linkTo, useSubject } from "./about";
import { FoldMenu, Toolbar } from "./filters";
import { ClassLegend, ColumnMenu, isChosen, measureColumns, type Choice } from "./measures";
import { HeaviestStacks } from "./stacks";
import { TreeTable } from "./tree-table";

const FIRST_ROOTS = 200;

function choicesFor(reply: Tree | undefined): Choice[] {
  return reply
    ? measureColumns({ reply, by: "total", scale: largest(reply.rows.map((node) => node.total)), isCode: true })
    : [];
}

function TreeToolbar({ reply, choices, children }: { reply?: Tree; choices: Choice[]; children: ComponentChildren }) {
  const end = (
    <>
      <ClassLegend rows={reply?.rows ?? []} />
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

function CallTree({ view }: { view: "bottom-up" | "top-down" }) {
  const place = usePlace();
  const isTopDown = view === "top-down";
  const { sorting, order } = useOrder();
  const [limit, setLimit] = useState(FIRST_ROOTS);
  const query = { ...order, search: useSettled(place.search) };
  const loading = useView<Tree>(view, {
    ...query,
    limit,
    ...(isTopDown ? { depth: 0, "min-share": 0.005 } : { depth: 1, "min-share": 0 }),
  });
  const choices = choicesFor(loading.reply);
  const shownFunction = place.function ?? loading.reply?.rows[0]?.function_full;
  return (
    <>
      <TreeToolbar reply={loading.reply} choices={choices}>
        {!exported && <Search label="Search functions" />}
      </TreeToolbar>
      <Pane loading={loading} what="call tree" isEmpty={hasNoRows}>
        {(reply) => (
          <div class="split">
            <TreeTable
              title={isTopDown ? "Function and its callees" : "Function and its callers"}
              source={{ view, query, top: reply.rows, name: "open", startsOpen: isTopDown }}
              columns={choices.filter(isChosen)}
              sorting={sorting}
              setsSubject
              onNearEnd={() => !loading.stale && (reply.row_count ?? 0) > limit && setLimit(limit * 2)}
            />
            <HeaviestStacks
              name={shownFunction ?? ""}
              query={{ function: shownFunction, self: !isTopDown && !place["open-at"]?.includes(",") }}
            />
          </div>
        )}
      </Pane>
    </>
  );
}

export const BottomUp = () => <CallTree view="bottom-up" />;
export const TopDown = () => <CallTree view="top-down" />;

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
  return <TreeTable title={isCaller ? "Called by" : "Calls"} source={source} columns={columns} sorting={sorting} />;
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
