// The one table. It draws only the rows on screen, so it may have millions, of which few need be loaded.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { rowAfterKey, visibleRows, type RowRange } from "../../logic/scrolling";
import { change, usePlace } from "../../state/address";
import { hasModifier, useViewport } from "./hooks";
import { Icon } from "./icons";

const HEADER_HEIGHT = 28;

export interface Column<Row> {
  title: string;
  /** In pixels, and with `grow` the least. */
  width: number;
  grow?: number;
  numeric?: boolean;
  /** The field that a click on the title sorts by. */
  sort?: string;
  hint?: string;
  cell: (row: Row) => ComponentChildren;
}

export interface Sorting {
  sort: string;
  reverse: boolean;
  choose: (field: string) => void;
}

/** The order of a table, held in the address as `field`, or `-field` when reversed. */
export function useSorting(usual: string, name = "sort"): Sorting {
  const value = usePlace()[name] ?? usual;
  return {
    sort: value.replace(/^-/, ""),
    reverse: value.startsWith("-"),
    choose: (field) => change({ [name]: field === value ? `-${field}` : field !== usual && field }),
  };
}

export interface GridProps<Row> {
  label: string;
  columns: Column<Row>[];
  /** The rows that are loaded: those from `offset` on, of `count` in all. */
  rows: Row[];
  offset?: number;
  count?: number;
  rowHeight?: number;
  /** As tall as its rows, where it would otherwise fill its parent. */
  fitted?: boolean;
  sorting?: Sorting;
  isSelected?: (row: Row) => boolean;
  /** A row that the keys step over, such as a heading. */
  isInert?: (row: Row) => boolean;
  /** The selected row is scrolled into view whenever this changes. */
  reveal?: unknown;
  rowClass?: (row: Row) => string;
  branch?: (row: Row) => { level: number; open?: boolean };
  onSelect?: (row: Row) => void;
  onOpen?: (row: Row) => void;
  /** Tells whether it used the key. */
  onKey?: (key: string, row: Row) => boolean;
  onRange?: (range: RowRange) => void;
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting?: Sorting }) {
  const { title, sort, numeric, hint } = column;
  const active = !!sort && sort === sorting?.sort;
  const falling = !!numeric !== sorting?.reverse;
  return (
    <div
      role="columnheader"
      class={numeric ? "number" : ""}
      title={hint ?? title}
      aria-sort={active ? (falling ? "descending" : "ascending") : undefined}
    >
      {sort && sorting ? (
        <button onClick={() => sorting.choose(sort)}>
          <span class="clip">{title}</span>
          {active && <Icon name={falling ? "down" : "up"} />}
        </button>
      ) : (
        title
      )}
    </div>
  );
}

/** Scrolls as little as will show a row, or so far that it is in the middle if it is out of sight. */
function show(element: HTMLElement | null, index: number, rowHeight: number, centred: boolean): void {
  if (!element || index < 0) return;
  const top = index * rowHeight;
  const lowest = top + rowHeight + HEADER_HEIGHT - element.clientHeight;
  if (element.scrollTop <= top && element.scrollTop >= lowest) return;
  element.scrollTop = centred ? (top + lowest) / 2 : element.scrollTop > top ? top : lowest;
}

export function Grid<Row>(props: GridProps<Row>) {
  const {
    columns,
    rows,
    offset = 0,
    count = rows.length,
    rowHeight = 26,
    isSelected,
    onSelect,
    onOpen,
    onRange,
  } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const { height, scrollTop } = useViewport(scroller);
  const { first, end } = visibleRows(scrollTop, height, rowHeight, count);
  useLayoutEffect(() => onRange?.({ first, end }), [onRange, first, end]);

  // A key may move to a row that is not loaded yet. The cursor waits there until it is.
  const [cursor, setCursor] = useState(-1);
  const found = isSelected ? rows.findIndex(isSelected) : -1;
  const selected = cursor >= 0 || found < 0 ? cursor : found + offset;
  const move = (index: number) => {
    const row = rows[index - offset];
    setCursor(row && isSelected ? -1 : index);
    if (row) onSelect?.(row);
  };
  const revealed = useRef<unknown>({});
  useLayoutEffect(() => {
    if (isSelected && rows[cursor - offset]) move(cursor);
    if (revealed.current === props.reveal) return;
    revealed.current = props.reveal;
    show(scroller.current, selected, rowHeight, true);
  });

  const press = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget || hasModifier(event)) return;
    const row = rows[selected - offset];
    let next = rowAfterKey(event.key, selected, count, Math.floor(height / rowHeight) - 2);
    if (next !== undefined) {
      const landed = rows[next - offset];
      if (landed && props.isInert?.(landed)) next += next < selected && next > 0 ? -1 : 1;
      move(next);
      show(scroller.current, next, rowHeight, false);
    } else if (row && onOpen && event.key === "Enter") onOpen(row);
    else if (!row || !props.onKey?.(event.key, row)) return;
    event.preventDefault();
  };

  const drawRow = (index: number) => {
    const row = rows[index - offset];
    const branch = row && props.branch?.(row);
    const isControl = (event: Event) => (event.target as Element).closest("a, button");
    return (
      <div
        key={index}
        id={`${id}-${index}`}
        role="row"
        class={row ? props.rowClass?.(row) : "muted"}
        aria-rowindex={index + 2}
        aria-selected={index === selected}
        aria-level={branch && branch.level + 1}
        aria-expanded={branch?.open}
        onClick={(event) => isControl(event) || move(index)}
        onDblClick={(event) => row && !isControl(event) && onOpen?.(row)}
      >
        {columns.map((column, position) => (
          <div key={column.title} role="gridcell" class={column.numeric ? "number" : ""}>
            {row ? column.cell(row) : position === 0 && "…"}
          </div>
        ))}
      </div>
    );
  };

  const style = {
    "--columns": columns.map(({ width, grow }) => (grow ? `minmax(${width}px, ${grow}fr)` : `${width}px`)).join(" "),
    "--least-width": `${columns.reduce((sum, column) => sum + column.width, 12)}px`,
    "--row-height": `${rowHeight}px`,
  };
  return (
    <div
      ref={scroller}
      class={props.fitted ? "grid fitted" : "grid"}
      role={props.branch ? "treegrid" : "grid"}
      aria-label={props.label}
      aria-rowcount={count + 1}
      aria-activedescendant={selected >= first && selected < end ? `${id}-${selected}` : undefined}
      tabIndex={0}
      style={style}
      onKeyDown={press}
    >
      <div role="row" class="heading" aria-rowindex={1}>
        {columns.map((column) => (
          <Heading key={column.title} column={column} sorting={props.sorting} />
        ))}
      </div>
      <div role="rowgroup" style={{ height: `${count * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {Array.from({ length: end - first }, (_, index) => drawRow(first + index))}
      </div>
    </div>
  );
}
