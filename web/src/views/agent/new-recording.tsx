// The form lives in the address, so that a recording's settings can be bookmarked and shared.
// Opening such a link only fills in the form.
import { useState } from "preact/hooks";
import type { Events, Process } from "../../logic/agent";
import { bytes, capitalised } from "../../logic/format";
import { items } from "../../logic/place";
import { commandLine, curlLine, recordRequest, type TargetKind } from "../../logic/request";
import { adjust, go, usePlace } from "../../state/address";
import { apiUrl, asFailure, request, type Failure } from "../../state/api";
import { useReply } from "../../state/replies";
import { Card, Check, Copyable, Search, Segments } from "../parts/controls";
import { Icon } from "../parts/icons";
import { Diagnoses, Nothing } from "../parts/pane";
import { TopBar } from "../top-bar";
import { EventPicker } from "./event-picker";
import { useHost } from "./host";
import { Processes } from "./processes";

const TARGETS: Record<TargetKind, { title: string; label: string; example?: string }> = {
  pid: { title: "Process", label: "Process ids", example: "Pick one below, or type ids" },
  name: { title: "Name", label: "Every process with this name, and those that start later", example: "redis-server" },
  cgroup: { title: "Cgroup", label: "A cgroup and those below it", example: "/system.slice/postgresql.service" },
  container: { title: "Container", label: "A Docker, podman or containerd container", example: "Its name or id" },
  system: { title: "Whole system", label: "Every process on the machine is recorded." },
  command: { title: "Launch", label: "A command and its arguments, run without a shell", example: "./app --threads 4" },
};

function Field({ name, label, example }: { name: string; label: string; example?: string }) {
  return (
    <label class="field grow">
      {label}
      <input
        placeholder={example}
        value={usePlace()[name] ?? ""}
        spellcheck={false}
        onInput={(event) => adjust({ [name]: event.currentTarget.value })}
      />
    </label>
  );
}

function Target() {
  const place = usePlace();
  const kind = (place.kind && place.kind in TARGETS ? place.kind : "pid") as TargetKind;
  const { label, example } = TARGETS[kind];
  const titles = Object.fromEntries(Object.entries(TARGETS).map(([name, { title }]) => [name, title]));
  const valueOf = (process: Process) => String(process[kind as "pid" | "name" | "container"] ?? "");
  const listed = ["pid", "name", "container"].includes(kind);
  const mayNotLaunch = useHost()?.allow_launch === false && kind === "command";
  return (
    <Card
      title="Target"
      class={listed ? "tall" : ""}
      actions={
        <Segments
          label="Kind of target"
          choices={titles}
          value={kind}
          onChange={(value) => adjust({ kind: value !== "pid" && value, target: undefined })}
        />
      }
    >
      <div class="row padded bottom">
        {example ? <Field name="target" label={label} example={example} /> : label}
        {listed && <Search label="Search processes" />}
      </div>
      {listed && (
        <Processes
          isSelected={(process) => items(place.target).includes(valueOf(process))}
          onSelect={(process) => adjust({ target: valueOf(process) })}
        />
      )}
      {mayNotLaunch && (
        <Nothing title="This agent launches no commands">
          <p class="muted">Run the command line in a shell in the agent's folder, or start the agent like this:</p>
          <Copyable text="hotline serve --allow-launch" label="the command" />
        </Nothing>
      )}
    </Card>
  );
}

function Settings({ analyses }: { analyses: Events["analyses"] }) {
  const place = usePlace();
  const defaults = useHost()?.record_defaults;
  return (
    <Card title="Analysis">
      <div class="stack padded">
        <div role="radiogroup" aria-label="Analysis">
          {analyses.map(({ name, summary }) => (
            <label key={name} class="choice">
              <input
                type="radio"
                name="analysis"
                checked={name === (place.analysis ?? defaults?.analysis)}
                onChange={() => adjust({ analysis: name !== defaults?.analysis && name })}
              />
              <b>{capitalised(name)}</b>
              <span class="muted">{summary}</span>
            </label>
          ))}
        </div>
        <div class="fields">
          <Field name="duration" label="Duration" example="until stopped" />
          <Field name="rate" label="Rate (Hz)" example={defaults && String(defaults.rate)} />
          <Field name="resume-after" label="Resume after" example="not paused" />
          <Field name="data-limit" label="Data limit" example={defaults && bytes(defaults["data-limit"])} />
        </div>
        <Field name="count-calls" label="Count calls" example="Function names or patterns, or auto for the hottest" />
        <Check
          label="Start paused"
          checked={place["start-paused"]}
          onChange={(checked) => adjust({ "start-paused": checked })}
        />
      </div>
    </Card>
  );
}

export function NewRecording() {
  const wanted = recordRequest(usePlace());
  const events = useReply<Events>("events");
  const [starting, setStarting] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const start = async () => {
    if (typeof wanted === "string" || starting) return;
    setStarting(true);
    try {
      go({ result: (await request<{ id: string }>("POST", "results", wanted)).id });
    } catch (error) {
      setFailure(asFailure(error));
      setStarting(false);
    }
  };
  return (
    <>
      <TopBar title="New recording" />
      <main>
        <div class="scroll">
          <div class="page form">
            <Target />
            <div class="stack">
              <Settings analyses={events.reply?.analyses ?? []} />
              <EventPicker loading={events} />
            </div>
          </div>
        </div>
        <section class="launch" aria-label="The request">
          <div role="alert" class="wide">
            <Diagnoses diagnoses={failure ? [failure] : []} />
          </div>
          {typeof wanted === "string" ? (
            <p class="muted">{wanted}</p>
          ) : (
            <div class="stack lines">
              <Copyable text={commandLine(wanted)} label="the command line" />
              <Copyable text={curlLine(wanted, apiUrl("results").href)} label="the curl line" />
            </div>
          )}
          <button class="button primary" disabled={typeof wanted === "string" || starting} onClick={start}>
            <Icon name="record" />
            Start recording
          </button>
        </section>
      </main>
    </>
  );
}
