import { CONTINUOUS, type Result } from "../../logic/agent";
import { capitalised } from "../../logic/format";
import { onSide, type Bound, type Side } from "../../logic/sides";
import { change, usePlace } from "../../state/address";
import { useHost } from "../agent/host";
import { ClockField } from "../parts/clock-field";
import { Select } from "../parts/controls";

const TITLE_LETTERS = 60;

function BoundField({ side, bound, label }: { side: Side; bound: Bound; label: string }) {
  const value = usePlace()[`${side}-${bound}`];
  const set = (time: string | number) => change({ [`${side}-${bound}`]: time, path: undefined });
  const name = `${capitalised(side)}, ${label}`;
  if (bound === "since" || bound === "until")
    return <ClockField label={label} name={name} time={Number(value)} onChange={set} />;
  return (
    <label class="labelled">
      {label}
      <input
        class="brief"
        aria-label={name}
        placeholder={bound === "from" ? "start" : "end"}
        title="Time since the start, such as 2.5, 300ms or 1m"
        value={value ?? ""}
        onChange={({ currentTarget }) => set(currentTarget.value.trim())}
      />
    </label>
  );
}

/** One side's result, and its range: by the clock in the continuous recording, else from the result's start. */
export function SidePicker({ side, results }: { side: Side; results: Result[] }) {
  const id = usePlace()[side] ?? "";
  const choices = Object.fromEntries([
    [id, id],
    ["", "Pick a result"],
    ...(useHost()?.continuous ? [[CONTINUOUS, "The continuous recording"]] : []),
    ...results.map((each) => [each.id, `${each.id}: ${(each.command || each.target || "").slice(0, TITLE_LETTERS)}`]),
  ]);
  return (
    <div class="row wrap compared">
      <Select
        label={capitalised(side)}
        choices={choices}
        value={id}
        onChange={(result) => change({ ...onSide(side, { result }), path: undefined })}
      />
      {id && <BoundField side={side} bound={id === CONTINUOUS ? "since" : "from"} label="from" />}
      {id && <BoundField side={side} bound={id === CONTINUOUS ? "until" : "to"} label="to" />}
    </div>
  );
}
