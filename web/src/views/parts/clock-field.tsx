import { localTime } from "../../logic/format";

/** A Unix time, shown and typed as the local date and clock. */
export function ClockField(props: { label: string; name?: string; time?: number; onChange: (time: number) => void }) {
  const { label, name, time, onChange } = props;
  return (
    <label class="labelled">
      {label}
      <input
        type="datetime-local"
        step={1}
        aria-label={name}
        value={time ? localTime(new Date(time * 1000)) : ""}
        onChange={({ currentTarget: { value } }) => value && onChange(new Date(value).getTime() / 1000)}
      />
    </label>
  );
}
