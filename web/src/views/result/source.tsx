// Source and assembly side by side. Selecting a line marks its instructions, and the other way round.
import { useMemo } from "preact/hooks";
import { isSerious } from "../../logic/diagnoses";
import { baseName, eventAmount, percent, ratio } from "../../logic/format";
import { assemblyListing, byHeat, lineKey, sourceListing, type Entry } from "../../logic/listing";
import type { Code, Diagnosis } from "../../logic/replies";
import { largest } from "../../logic/states";
import { adjust, change, usePlace } from "../../state/address";
import { useView, type Loading } from "../../state/replies";
import { amount, Text } from "../parts/columns";
import { IconButton, Segments } from "../parts/controls";
import { Grid, type Column } from "../parts/grid";
import { useKept, useKeys } from "../parts/hooks";
import { hasNoRows, Pane } from "../parts/pane";
import { linkTo, useSubject } from "./about";
import { Toolbar } from "./filters";

const LETTER_WIDTH = 7.3;
const MOST_LETTERS = 240;

function measures(reply: Code, brief: boolean): Column<Entry>[] {
  const hottest = largest(reply.rows.map((row) => row.total));
  const heat = (title: string, field: "self" | "total"): Column<Entry> => ({
    title,
    width: 84,
    numeric: true,
    cell: ({ row }) =>
      !!row?.[field] && (
        <div
          class="heat"
          title={`${percent(ratio(row[field], reply.total))} of all`}
          style={{ "--part": ratio(row[field], hottest) }}
        >
          {amount(reply.unit)(row[field])}
        </div>
      ),
  });
  const events = [...new Set(reply.rows.flatMap((row) => Object.keys(row.events ?? {})))].filter(
    (event) => event !== reply.event,
  );
  return [
    heat("Self", "self"),
    ...(brief && reply.rows.every((row) => row.self === row.total) ? [] : [heat("Total", "total")]),
    ...events.map((event): Column<Entry> => ({
      title: event,
      width: 104,
      numeric: true,
      cell: ({ row }) => !!row?.events?.[event] && eventAmount(event)(row.events[event]),
    })),
  ];
}

function textColumn(title: string, entries: Entry[]): Column<Entry> {
  const letters = Math.min(
    MOST_LETTERS,
    largest(entries.map(({ row }) => row?.text?.replaceAll("\t", "    ").length ?? 0)) + 8,
  );
  const cell = ({ tokens, row }: Entry) => (
    <div
      class={row ? "text" : "clip muted"}
      title={row?.inlined?.length ? `Inlined: ${row.inlined.join(" ← ")}` : undefined}
    >
      {tokens.map(({ text, kind }, index) => (
        <span key={index} class={kind && `token-${kind}`}>
          {text}
        </span>
      ))}
    </div>
  );
  return { title, width: Math.max(160, Math.round(letters * LETTER_WIDTH)), grow: 1, cell };
}

const LINE: Column<Entry> = {
  title: "Line",
  width: 56,
  numeric: true,
  cell: ({ row }) => <span class="muted">{row?.line || ""}</span>,
};
const ADDRESS: Column<Entry> = {
  title: "Address",
  width: 84,
  cell: ({ key }) => <Text text={key.replace(/^0x/, "").slice(-8)} hint={key} class="muted" />,
};

interface ListingProps {
  loading: Loading<Code>;
  what: "source" | "assembly";
  entries: Entry[];
  selected?: Entry;
  /** The source line whose instructions are marked. */
  linked?: string;
  quiet?: boolean;
}

/** A function that has rows here lacks no names, whatever other modules lack. */
const isAboutCode = (diagnosis: Diagnosis) => isSerious(diagnosis) && diagnosis.code !== "no-symbols";

const select = ({ row }: Entry) => row && adjust({ line: lineKey(row), address: row.address });

function Listing({ loading, what, entries, selected, linked, quiet }: ListingProps) {
  const isSource = what === "source";
  const { reply } = loading;
  const columns = useMemo(
    () =>
      reply
        ? [
            isSource ? LINE : ADDRESS,
            ...measures(reply, !isSource),
            textColumn(isSource ? "Source" : "Assembly", entries),
          ]
        : [],
    [reply, entries, isSource],
  );
  const followJump = ({ row }: Entry) => {
    const target = entries.find(({ key }) => key === row?.target);
    if (target) select(target);
  };
  return (
    <div class="fill listing">
      <Pane loading={loading} what={what} isEmpty={hasNoRows} quiet={quiet} concerns={isAboutCode}>
        {() => (
          <Grid
            label={isSource ? "Source" : "Assembly"}
            rows={entries}
            rowHeight={20}
            columns={columns}
            isSelected={(entry) => entry === selected}
            isInert={({ row }) => !row}
            reveal={selected?.key}
            rowClass={({ row }) => (!row ? "file" : row.line && lineKey(row) === linked ? "linked" : "")}
            onSelect={select}
            onOpen={followJump}
          />
        )}
      </Pane>
    </div>
  );
}

export function Source() {
  const place = usePlace();
  const named = useSubject(place);
  const panes = place.panes ?? "both";
  const source = useView<Code>("source", panes === "assembly" ? null : named);
  const assembly = useView<Code>("asm", panes === "source" ? null : named);
  const lines = useMemo(() => sourceListing(source.reply?.rows ?? []), [source.reply]);
  const instructions = useMemo(() => assemblyListing(assembly.reply?.rows ?? []), [assembly.reply]);

  // It opens at the hottest line, and stays there while a live result's order changes.
  const hot = byHeat(lines.length ? lines : instructions);
  const hottest = !source.stale && !assembly.stale ? hot[0]?.row : undefined;
  const opening = useKept(String(named?.function), hottest, "first");
  const line = place.line ?? (opening && lineKey(opening));
  const ofLine = instructions.filter(({ row }) => row && lineKey(row) === line);
  const selectedInstruction = instructions.find(({ key }) => key === place.address) ?? byHeat(ofLine)[0] ?? ofLine[0];
  const selectedLine = lines.find(({ key }) => key === line);
  const rank = hot.findIndex((entry) => entry === (lines.length ? selectedLine : selectedInstruction));
  const step = (by: number) => {
    const entry = hot[rank < 0 ? 0 : rank + by];
    if (entry) select(entry);
  };
  useKeys({ n: () => step(1), p: () => step(-1) });

  const shown = source.reply ?? assembly.reply;
  const noun = lines.length ? "line" : "instruction";
  const end = shown?.function && (
    <>
      <span class="muted number" role="status">
        {rank < 0 ? `${hot.length} hot` : `Hot ${noun} ${rank + 1} of ${hot.length}`}
      </span>
      <IconButton icon="up" label={`Previous hot ${noun} (p)`} disabled={rank <= 0} onClick={() => step(-1)} />
      <IconButton
        icon="down"
        label={`Next hot ${noun} (n)`}
        disabled={rank >= hot.length - 1}
        onClick={() => step(1)}
      />
      <a class="button" href={linkTo("callers", { function: String(named?.function), module: place.in })}>
        Callers
      </a>
      <Segments
        label="Panes"
        choices={{ source: "Source", both: "Both", assembly: "Assembly" }}
        value={panes}
        onChange={(value) => change({ panes: value !== "both" && value })}
      />
    </>
  );
  return (
    <>
      <Toolbar end={end}>
        <Text text={shown?.function_full} class="mono subject-name" />
        <span class="muted">{baseName(shown?.module ?? "")}</span>
      </Toolbar>
      <div class="split">
        {panes !== "assembly" && <Listing loading={source} what="source" entries={lines} selected={selectedLine} />}
        {panes !== "source" && (
          <Listing
            loading={assembly}
            what="assembly"
            entries={instructions}
            selected={selectedInstruction}
            linked={line}
            quiet={panes === "both" && instructions.length > 0}
          />
        )}
      </div>
    </>
  );
}
