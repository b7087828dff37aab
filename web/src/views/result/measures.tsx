// The columns of the hotspots and of the trees, and the menu that chooses among them.
import { baseName, capitalised, count, duration, eventAmount, percent, ratio, seconds } from "../../logic/format";
import { items, toggled, type Changes } from "../../logic/place";
import type { Measured, Reply, TimeClass, Unit } from "../../logic/replies";
import { adjust, place } from "../../state/address";
import { amount, Bar, figure, numberColumn, Text, textColumn } from "../parts/columns";
import { Check, Legend, Menu } from "../parts/controls";
import type { Column } from "../parts/grid";
import { linkTo, type Named } from "./about";

const TIME_CLASSES: Record<TimeClass, string> = {
  idle: "The program kept under half of one CPU busy",
  poor: "The program kept up to half of its CPUs busy",
  ok: "The program kept up to 85% of its CPUs busy",
  ideal: "The program kept all its CPUs busy",
  over: "More threads could run than there were CPUs",
  spin: "Busy waiting",
  overhead: "Inside a threading runtime",
  wait: "Off the CPU",
};

/** The classes divide up time, and so say nothing of a count of events. */
const classesOf = (unit?: Unit) => (unit === "seconds" ? (Object.keys(TIME_CLASSES) as TimeClass[]) : []);

export function FunctionName({ row, at }: { row: Named & Pick<Measured, "name" | "inlined">; at?: Changes }) {
  const label = row.name ?? row.function;
  return (
    <div class="name">
      <Text text={label} hint={row.function_full ?? label} class="mono" />
      {row.inlined && <span class="badge">inlined</span>}
      {row.function && (
        <span class="links">
          <a href={linkTo("callers", row)} tabIndex={-1}>
            Callers
          </a>
          <a href={linkTo("source", row, at)} tabIndex={-1}>
            Source
          </a>
        </span>
      )}
    </div>
  );
}

export function ClassLegend({ rows, unit }: { rows: Measured[]; unit?: Unit }) {
  const present = classesOf(unit).filter((name) => rows.some((row) => row[`${name}_s`]));
  return <Legend entries={present.map((name) => [capitalised(name), `var(--${name})`])} />;
}

/** The bar of a row's self or total value, split by how the time was used. */
export function barColumn(by: "self" | "total", scale: number, reply: Reply): Column<Measured> {
  const cell = (row: Measured) => {
    const parts = classesOf(reply.unit).map((name): [string, number, string] => {
      const value = row[`${name}_s`] ?? 0;
      return [name, value, `${capitalised(name)}: ${duration(value)}. ${TIME_CLASSES[name]}.`];
    });
    return <Bar scale={scale} parts={parts.some(([, value]) => value) ? parts : [["heat", row[by]]]} />;
  };
  return {
    title: reply.unit === "seconds" && reply.metric !== "wait" ? "Utilisation" : "Share",
    width: 100,
    grow: 1,
    cell,
  };
}

export interface Choice extends Column<Measured> {
  id: string;
  /** Shown unless the user says otherwise. */
  usual: boolean;
}

interface Shape {
  reply: Reply & { rows: Measured[] };
  by: "self" | "total";
  scale: number;
  /** Rows stand for code, and so have a module and a total that differs from their self. */
  isCode: boolean;
}

export function measureColumns({ reply, by, scale, isCode }: Shape): Choice[] {
  const { rows, unit } = reply;
  const choice = (id: string, usual: boolean, column: Column<Measured>): Choice => ({ ...column, id, usual });
  const margin = (row: Measured) =>
    figure(by === "self" ? row.margin : row.total_margin, (value) => `± ${amount(unit)(value)}`);
  // A branch of a grouped tree comes with shares of its group, so shares are worked out here.
  const share = (title: string, field: "self" | "total"): Column<Measured> => ({
    title,
    width: 68,
    numeric: true,
    cell: (row) => figure(ratio(row[field], reply.total), percent),
  });
  const self = [
    choice("self", true, numberColumn("Self", "self", amount(unit), unit === "seconds" ? 92 : 120, "In its own code")),
    choice("self-share", by === "self", share("Self %", "self")),
  ];
  const total = [
    choice(
      "total",
      isCode,
      numberColumn("Total", "total", amount(unit), unit === "seconds" ? 92 : 120, "With all that it calls"),
    ),
    choice("total-share", by === "total", share("Total %", "total")),
  ];
  const events = [...new Set(rows.flatMap((row) => Object.keys(row.events ?? {})))];
  const counted = rows.some((row) => row.calls != null);
  const file = (row: Measured) => <Text text={baseName(row.file ?? "")} hint={row.file} class="muted" />;
  return [
    ...(by === "self" ? self : total),
    choice("bar", true, barColumn(by, scale, reply)),
    choice("margin", false, {
      title: "Margin",
      hint: "Sampling error, at 95% confidence",
      width: 92,
      numeric: true,
      cell: margin,
    }),
    choice("samples", false, numberColumn("Samples", by === "self" ? "samples" : "total_samples", count)),
    ...(by === "self" ? total : self),
    ...classesOf(unit).map((name) =>
      choice(name, false, numberColumn(capitalised(name), `${name}_s`, seconds, 88, TIME_CLASSES[name])),
    ),
    ...(counted
      ? [
          choice("calls", true, numberColumn("Calls", "calls", count, 104)),
          choice("per-call", true, numberColumn("Per call", "per_call_s", duration)),
        ]
      : []),
    ...events.map((event) =>
      choice(encodeURIComponent(event), event !== reply.event, {
        title: event,
        sort: event,
        width: 120,
        numeric: true,
        cell: (row) => figure(row.events?.[event], eventAmount(event)),
      }),
    ),
    choice("module", isCode, textColumn("Module", "module", 130, 0.7)),
    choice("file", isCode && by === "self" && rows.some((row) => row.file), {
      title: "Source file",
      sort: by === "self" ? "file" : undefined,
      width: 110,
      grow: 0.7,
      cell: file,
    }),
  ];
}

/** The address holds the ids of the columns that differ from the usual. */
export const isChosen = ({ id, usual }: Choice) => usual !== items(place.value.columns).includes(id);

export function ColumnMenu({ choices }: { choices: Choice[] }) {
  return (
    <Menu label="Columns">
      {choices.map((choice) => (
        <Check
          key={choice.id}
          label={choice.title}
          checked={isChosen(choice)}
          onChange={() => adjust({ columns: toggled(place.value.columns, choice.id) })}
        />
      ))}
    </Menu>
  );
}
