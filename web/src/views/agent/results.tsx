import { useRef, useState } from "preact/hooks";
import { CONTINUOUS, freeId, isLive, matches, type Result } from "../../logic/agent";
import { bytes, dateTime, duration } from "../../logic/format";
import { sorted } from "../../logic/sorting";
import { go, href, usePlace } from "../../state/address";
import { attempt, download, request, resultPath } from "../../state/api";
import { useAtom } from "../../state/atom";
import { listPulse, progress } from "../../state/live";
import { useReply } from "../../state/replies";
import { numberColumn, Text } from "../parts/columns";
import { Card, Copyable, Dialog, IconButton, Search } from "../parts/controls";
import { Grid, useSorting, type Column } from "../parts/grid";
import { Icon } from "../parts/icons";
import { Nothing, Pane } from "../parts/pane";
import { useHost } from "./host";

export const useResults = () => useReply<{ rows: Result[] }>("results", listPulse);

const alter = (method: string, path: string, body?: Blob) =>
  attempt(() => request(method, path, body).then(() => listPulse.value++));

const COLUMNS: Column<Result>[] = [
  {
    title: "Result",
    sort: "id",
    width: 100,
    grow: 1,
    cell: ({ id }) => (
      <a href={href({ result: id })}>
        <Text text={id} class="strong" />
      </a>
    ),
  },
  {
    title: "State",
    sort: "state",
    width: 104,
    cell: ({ state }) => <span class={`badge ${state === "unreadable" ? "error" : state}`}>{state}</span>,
  },
  {
    title: "Target",
    sort: "command",
    width: 100,
    grow: 2,
    cell: (row) => <Text text={row.error ?? (row.command || row.target)} class="mono muted" />,
  },
  {
    title: "Started",
    sort: "started_unix_s",
    width: 132,
    numeric: true,
    cell: ({ started }) => <span class="muted">{dateTime(started ?? "").slice(0, -3)}</span>,
  },
  numberColumn("Elapsed", "elapsed_s", duration, 100),
  numberColumn("Size", "bytes", bytes, 76),
];

function Upload({ taken }: { taken: string[] }) {
  const input = useRef<HTMLInputElement>(null);
  const [busy, setBusy] = useState(false);
  const upload = async () => {
    const file = input.current?.files?.[0];
    if (!file || !input.current) return;
    setBusy(true);
    await alter("PUT", resultPath(freeId(file.name, taken), "file"), file);
    setBusy(false);
    if (input.current) input.current.value = "";
  };
  return (
    <>
      <input ref={input} type="file" accept=".hotline" hidden onChange={upload} />
      <button class="button" disabled={busy} onClick={() => input.current?.click()}>
        {busy ? <i class="spinner" /> : <Icon name="upload" />}
        Upload
      </button>
    </>
  );
}

function Deletion({ result, onClose }: { result: Result; onClose: () => void }) {
  return (
    <Dialog title={`Delete ${result.id}?`} onClose={onClose}>
      <p>This removes its file ({bytes(result.bytes)}) from the agent's machine, and cannot be undone.</p>
      <div class="row end">
        <button class="button">Cancel</button>
        <button class="button primary" onClick={() => alter("DELETE", resultPath(result.id))}>
          Delete
        </button>
      </div>
    </Dialog>
  );
}

export function Results() {
  const host = useHost();
  const search = usePlace()["result-search"] ?? "";
  const loading = useResults();
  const recordings = useAtom(progress);
  const sorting = useSorting("started_unix_s");
  const [doomed, setDoomed] = useState<Result>();
  const all = (loading.reply?.rows ?? []).map((result) => ({ ...result, ...recordings.get(result.id) }));
  const found = all.filter((result) =>
    matches(search, result.id, result.state, result.command, result.target, result.analysis),
  );
  const controls = (result: Result) => (
    <div class="row end tight">
      <IconButton
        icon="download"
        label={`Download ${result.id}`}
        onClick={() => attempt(() => download(resultPath(result.id, "file")))}
      />
      <IconButton
        icon="trash"
        label={`Delete ${result.id}`}
        disabled={host?.read_only || isLive(result.state)}
        onClick={() => setDoomed(result)}
      />
    </div>
  );
  const actions = (
    <>
      <Search label="Search results" name="result-search" />
      {host?.continuous && (
        <a class="button" href={href({ result: CONTINUOUS })}>
          Continuous
        </a>
      )}
      {all.length > 1 && (
        <a class="button" href={href({ page: "diff" })}>
          <Icon name="compare" />
          Compare
        </a>
      )}
      {!host?.read_only && <Upload taken={all.map(({ id }) => id)} />}
    </>
  );
  const content = () => {
    if (found.length) {
      const columns = [...COLUMNS, { title: "Actions", width: 80, numeric: true, cell: controls }];
      return (
        <Grid
          label="Results"
          rows={sorted(found, sorting.sort, sorting.reverse)}
          columns={columns}
          rowHeight={30}
          sorting={sorting}
          onOpen={({ id }) => go({ result: id })}
        />
      );
    }
    if (all.length) return <Nothing title={`No result matches “${search}”.`} />;
    return (
      <Nothing title="No results yet">
        <p class="muted">
          Record a process from the list, or run this in the agent's folder. It shows up here as it records.
        </p>
        <Copyable text="hotline record -- COMMAND" label="the command" />
      </Nothing>
    );
  };
  return (
    <Card title="Results" class="tall" actions={actions}>
      <Pane loading={loading} what="results" quiet>
        {content}
      </Pane>
      {doomed && <Deletion result={doomed} onClose={() => setDoomed(undefined)} />}
    </Card>
  );
}
