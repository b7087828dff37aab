import { useState } from "preact/hooks";
import { subject } from "../../logic/place";
import type { TreeNode } from "../../logic/replies";
import type { RowRange } from "../../logic/scrolling";
import { parentPath, type Line } from "../../logic/tree";
import { adjust, usePlace } from "../../state/address";
import { HOT_PATH_SHARE, useTree, type TreeSource } from "../../state/tree";
import { Grid, type Column, type Sorting } from "../parts/grid";
import { Icon } from "../parts/icons";
import { show } from "./about";
import { FunctionName } from "./measures";

type Row = Line<TreeNode>;

const INDENT = 14;
/** Past this, the rows on screen move left together and then closer, so that names keep their room. */
const WIDEST_INDENT = 300;

interface TreeTableProps {
  title: string;
  source: TreeSource;
  columns: Column<TreeNode>[];
  sorting?: Sorting;
  /** Selecting a node makes its function the subject of the other views. */
  setsSubject?: boolean;
  onNearEnd?: () => void;
}

export function TreeTable({ title, source, columns, sorting, setsSubject, onNearEnd }: TreeTableProps) {
  const { lines, expand, collapse, complete } = useTree(source);
  const [range, onRange] = useState<RowRange>({ first: 0, end: 0 });
  if (range.end >= lines.length) onNearEnd?.();

  const selectedName = `${source.name}-at`;
  const selected = usePlace()[selectedName];
  const keyOf = (row: Row) => (row.rest ? `${row.path}+` : row.path);
  const select = (row: Row) => adjust({ [selectedName]: keyOf(row), ...(setsSubject && subject(row.node)) });
  const toggle = (row: Row) => (row.open ? collapse(row) : expand(row));
  const press = (key: string, row: Row) => {
    const parent = lines.find(({ path }) => path === (row.rest ? row.path : parentPath(row.path)));
    if (key === "ArrowLeft" && row.open) collapse(row);
    else if (key === "ArrowLeft" && parent) select(parent);
    else if (key === "ArrowRight" && row.rest) complete(row);
    else if (key === "ArrowRight" && row.open === false) expand(row);
    else if (key === "*") expand(row, HOT_PATH_SHARE);
    else if (key === "c" && row.node.function) show("callers", row.node);
    else return false;
    return true;
  };

  const levels = lines.slice(range.first, range.end).map(({ level }) => level);
  const deepest = Math.max(1, ...levels);
  const shift = Math.max(0, Math.min(deepest - Math.floor(WIDEST_INDENT / INDENT), ...levels));
  const indent = Math.min(INDENT, WIDEST_INDENT / (deepest - shift));
  const name = (row: Row) => (
    <div class="branch" style={{ paddingLeft: `${(row.level - shift) * indent}px` }}>
      {row.open === undefined ? (
        <span class="twisty" />
      ) : (
        <button
          class="twisty"
          tabIndex={-1}
          aria-label={row.open ? "Collapse" : "Expand"}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => toggle(row)}
        >
          <Icon name={row.open ? "down" : "right"} />
        </button>
      )}
      {row.rest ? (
        <button class="muted" tabIndex={-1} onClick={() => complete(row)}>
          … smaller ones
        </button>
      ) : (
        <FunctionName row={row.node} />
      )}
    </div>
  );
  return (
    <Grid
      label={title}
      rows={lines}
      columns={[
        { title, sort: "function", width: 260, grow: 4, cell: name },
        ...columns.map((column) => ({ ...column, cell: (row: Row) => !row.rest && column.cell(row.node) })),
      ]}
      sorting={sorting}
      branch={(row) => row}
      isSelected={(row) => keyOf(row) === selected}
      onSelect={select}
      onOpen={(row) => (row.rest ? complete(row) : row.node.function ? show("source", row.node) : toggle(row))}
      onKey={press}
      onRange={onRange}
    />
  );
}
