// The kinds of column that tables are made of.
import { count, ratio, seconds } from "../../logic/format";
import type { Unit } from "../../logic/replies";
import type { Column } from "./grid";

type Fields<Row, Value> = {
  [Name in keyof Row]-?: Row[Name] extends Value | null | undefined ? Name : never;
}[keyof Row] &
  string;

export const amount = (unit: Unit) => (unit === "seconds" ? seconds : count);

/** A tooltip has no room for all of a name that runs to thousands of characters. */
export const tooltip = (text: string | null | undefined) =>
  text && text.length > 600 ? `${text.slice(0, 600)}…` : (text ?? undefined);

export function Text({
  text,
  hint = text,
  class: kind = "",
}: {
  text: string | null | undefined;
  hint?: string | null;
  class?: string;
}) {
  return (
    <div class={`clip ${kind}`} title={tooltip(hint)}>
      {text}
    </div>
  );
}

export function textColumn<Row>(
  title: string,
  field: Fields<Row, string>,
  width: number,
  grow?: number,
  kind = "muted",
): Column<Row> {
  return { title, width, grow, sort: field, cell: (row) => <Text text={row[field] as string} class={kind} /> };
}

export function figure(value: number | null | undefined, format: (value: number) => string) {
  return value ? format(value) : <span class="muted">{value == null ? "–" : format(0)}</span>;
}

export function numberColumn<Row>(
  title: string,
  field: Fields<Row, number>,
  format: (value: number) => string,
  width = 92,
  hint?: string,
): Column<Row> {
  return { title, width, hint, numeric: true, sort: field, cell: (row) => figure(row[field] as number | null, format) };
}

/** Each part is a colour's name, a value and a tooltip. `scale` is the value that fills the cell. */
export function Bar({ parts, scale }: { parts: [string, number, string?][]; scale: number }) {
  return (
    <div class="bar">
      {parts.map(
        ([colour, value, title]) =>
          value > 0 && (
            <i
              key={colour}
              title={title}
              style={{ width: `${ratio(value, scale) * 100}%`, background: `var(--${colour})` }}
            />
          ),
      )}
    </div>
  );
}
