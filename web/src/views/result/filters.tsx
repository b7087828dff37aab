import type { ComponentChildren } from "preact";
import { spanText } from "../../logic/axis";
import { cleared, items, NARROWING, selectedSpan, selecting, type Changes } from "../../logic/place";
import type { Summary } from "../../logic/replies";
import { change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { Check, IconButton, Menu, Segments, Select } from "../parts/controls";
import { useAbout, useOrigin } from "./about";

const METRICS = { cpu: "CPU", wait: "Wait", wall: "Wall" };
const CHIPS = { pid: "Process", tid: "Thread", cpu: "CPU", task: "Task", module: "Module" };

function Chip({ label, text, removal }: { label: string; text: string; removal: Changes }) {
  return (
    <span class="chip">
      <span class="muted">{label}</span>
      <span class="clip">{text}</span>
      <IconButton icon="close" label={`Remove the ${label.toLowerCase()} filter`} onClick={() => change(removal)} />
    </span>
  );
}

function Chips() {
  const place = usePlace();
  const range = selectedSpan(place, useAbout()?.elapsed_s ?? 0);
  const origin = useOrigin();
  const chips = Object.entries(CHIPS).filter(([name]) => place[name]);
  const timed = !!(place.from || place.to);
  return (
    <>
      {timed && (
        <Chip
          label="Time"
          text={range ? spanText(range, origin) : `${place.from ?? ""} – ${place.to ?? ""}`}
          removal={selecting()}
        />
      )}
      {chips.map(([name, label]) => (
        <Chip key={name} label={label} text={items(place[name]).join(", ")} removal={cleared([name])} />
      ))}
      {chips.length + Number(timed) > 1 && (
        <button class="button quiet" onClick={() => change(cleared(NARROWING))}>
          Clear all
        </button>
      )}
    </>
  );
}

/** The choice of what to measure, among what the result has. */
export function Measure({ about }: { about?: Summary }) {
  const place = usePlace();
  const events = about?.events.map(({ name }) => name) ?? [];
  return (
    <>
      {(about?.has_waits || place.metric) && (
        <Segments
          label="Metric"
          choices={METRICS}
          value={place.metric ?? "cpu"}
          onChange={(metric) => change({ metric: metric !== "cpu" && metric, event: undefined })}
        />
      )}
      {events.length > 1 && !place.metric && (
        <Select
          label="Event"
          choices={Object.fromEntries(events.map((name) => [name, name]))}
          value={place.event ?? about?.event ?? ""}
          onChange={(event) => change({ event: event !== about?.event && event })}
        />
      )}
    </>
  );
}

export function FoldMenu() {
  const place = usePlace();
  if (exported) return null;
  const fold = (name: string, label: string) => (
    <Check
      label={label}
      checked={place[name]}
      onChange={(checked) => change({ [name]: checked, open: undefined, "open-at": undefined, path: undefined })}
    />
  );
  return (
    <Menu label={place["fold-inlined"] || place["fold-system"] ? "Folded" : "Fold"}>
      {fold("fold-inlined", "Charge inlined functions to their callers")}
      {fold("fold-system", "Charge system libraries and the kernel to their callers")}
    </Menu>
  );
}

/** A view's own controls, with the filters that all views share between them. */
export function Toolbar({
  children,
  end,
  measured = true,
}: {
  children?: ComponentChildren;
  end?: ComponentChildren;
  measured?: boolean;
}) {
  const about = useAbout();
  return (
    <div class="toolbar filters">
      {children}
      {measured && !exported && <Measure about={about} />}
      <Chips />
      {end && <div class="row end wrap trailing">{end}</div>}
    </div>
  );
}
