import { useState } from "preact/hooks";
import { decode, encode, type Changes } from "../../logic/place";
import type { Page } from "../../logic/replies";
import { coveringPages, type RowRange } from "../../logic/scrolling";
import { useView } from "../../state/replies";
import { useSettled } from "../parts/hooks";
import { useSorting } from "../parts/grid";

const PAGE_ROWS = 100;

/** The offset and limit for the rows on screen, and the callback by which their list tells of them. */
export function usePages(pageRows = PAGE_ROWS) {
  const [range, onRange] = useState<RowRange>({ first: 0, end: 0 });
  return { pages: decode(useSettled(encode(coveringPages(range, pageRows)), 20)), onRange };
}

/** A view of which only the pages on screen are loaded, and what a Grid needs to show it. */
export function usePagedView<Row>(view: string, usualSort: string, query: Changes = {}) {
  const sorting = useSorting(usualSort);
  const { pages, onRange } = usePages();
  const loading = useView<Page<Row>>(view, { ...query, ...pages, sort: sorting.sort, reverse: sorting.reverse });
  const { rows = [], offset, row_count: count } = loading.reply ?? {};
  return { loading, grid: { rows, offset, count, sorting, onRange } };
}
