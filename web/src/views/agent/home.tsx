import type { Doctor, Host, Process } from "../../logic/agent";
import { plural } from "../../logic/format";
import { go, href } from "../../state/address";
import { useReply } from "../../state/replies";
import { Card, Search } from "../parts/controls";
import { Icon } from "../parts/icons";
import { Diagnoses } from "../parts/pane";
import { TopBar } from "../top-bar";
import { useHost } from "./host";
import { Processes } from "./processes";
import { Results } from "./results";

const STATUS = {
  ok: { badge: "good", icon: "check", severity: "info" },
  limited: { badge: "warning", icon: "minus", severity: "warning" },
  failed: { badge: "", icon: "close", severity: "warning" },
} as const;

/** The doctor makes trial recordings, so it is asked only once. */
let found: Doctor | undefined;

/** What `hotline doctor` finds, as a line of badges that opens into the reasons and fixes. */
function Abilities() {
  const { reply = found, failure } = useReply<Doctor>(found ? undefined : "doctor");
  found = reply;
  if (failure) return <Diagnoses diagnoses={[failure]} />;
  return (
    <details class="abilities">
      <summary class="row wrap">
        {reply?.rows.map(({ name, title, status, detail }) => (
          <span key={name} class={`badge ${STATUS[status].badge}`} title={detail}>
            <Icon name={STATUS[status].icon} />
            {title}
            <span class="unseen">: {status}</span>
          </span>
        ))}
        <span class="muted">{reply ? <u>Details</u> : "Trying what this machine can do…"}</span>
      </summary>
      <div class="stack">
        <Diagnoses
          diagnoses={(reply?.rows ?? []).map(({ title, status, detail, fix }) => ({
            code: status,
            severity: STATUS[status].severity,
            message: `${title}: ${detail}`,
            fix: fix ?? "",
          }))}
        />
      </div>
    </details>
  );
}

function Machine({ host }: { host: Host }) {
  const access = host.read_only ? "this token can only read" : `records as ${host.user}`;
  return (
    <>
      <p class="finding">
        {host.cpu || host.architecture}, {plural(host.logical_cpus, "CPU")}
      </p>
      <p class="muted">
        {host.os} · Linux {host.kernel} · {host.architecture} · Hotline {host.version} · {access}
      </p>
      {!host.read_only && <Abilities />}
    </>
  );
}

const recording = ({ pid }: Process) => ({ page: "record", target: pid, search: pid });

const RECORD = {
  title: "Action",
  width: 84,
  numeric: true,
  cell: (process: Process) => (
    <a
      class="button small"
      href={href(recording(process))}
      aria-label={`Record ${process.name} ${process.pid}`}
      tabIndex={-1}
    >
      Record
    </a>
  ),
};

export function Home() {
  const host = useHost();
  const mayRecord = !host?.read_only;
  return (
    <>
      <TopBar title={host?.host ?? "Home"}>
        <span class="grow" />
        {mayRecord && (
          <a class="button primary" href={href({ page: "record" })}>
            <Icon name="record" />
            New recording
          </a>
        )}
      </TopBar>
      <main>
        <div class="scroll">
          <div class="page home">
            <section class="machine wide" aria-label="This machine">
              {host && <Machine host={host} />}
            </section>
            <Results />
            <Card title="Processes" class="tall" actions={<Search label="Search processes" />}>
              <Processes {...(mayRecord && { action: RECORD, onOpen: (process) => go(recording(process)) })} />
            </Card>
          </div>
        </div>
      </main>
    </>
  );
}
