// No pane is ever blank: it shows its content, or that it is loading, or why there is nothing and what to do.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { capitalised, duration } from "../../logic/format";
import type { Diagnosis } from "../../logic/replies";
import { retry, type Loading } from "../../state/replies";
import { Copyable } from "./controls";
import { Icon } from "./icons";

export function Diagnoses({ diagnoses }: { diagnoses: Diagnosis[] }) {
  return (
    <>
      {diagnoses.map(({ code, severity, message, fix }, index) => (
        <div key={index} class={`diagnosis ${severity}`}>
          <Icon name={severity} />
          <p>
            <span class="unseen">{severity}: </span>
            {message} <code class="muted">{code}</code>
          </p>
          {fix && <Copyable text={fix} label="the fix" />}
        </div>
      ))}
    </>
  );
}

/** Warnings over a view that has content, folded to one line. */
export function Notices({ diagnoses }: { diagnoses: Diagnosis[] }) {
  const serious = diagnoses.filter(({ severity }) => severity !== "info");
  if (!serious[0]) return null;
  return (
    <details class="notices">
      <summary>
        <Icon name="warning" />
        <span class="clip grow" role="status">
          {serious[0].message}
        </span>
        <u>{serious.length > 1 ? `${serious.length} fixes` : "Fix"}</u>
      </summary>
      <Diagnoses diagnoses={serious} />
    </details>
  );
}

export function Nothing({
  title,
  diagnoses = [],
  children,
}: {
  title: string;
  diagnoses?: Diagnosis[];
  children?: ComponentChildren;
}) {
  const order = ["error", "warning", "info"];
  const gravestFirst = [...diagnoses].sort((one, other) => order.indexOf(one.severity) - order.indexOf(other.severity));
  if (!diagnoses.length && !children) return <p class="state plain">{title}</p>;
  return (
    <div class="state" role="status">
      <h2>{title}</h2>
      <Diagnoses diagnoses={gravestFirst} />
      {children}
    </div>
  );
}

function Waiting() {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((before) => before + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="state loading" role="status">
      <i class="spinner" />
      Loading…
      <span aria-hidden="true">{seconds > 0 && duration(seconds)}</span>
    </div>
  );
}

interface PaneProps<T> {
  loading: Loading<T>;
  /** What the pane shows, as in "No samples to show". */
  what: string;
  isEmpty?: (reply: T) => boolean;
  /** Diagnoses are shown by the content, or by a larger pane nearby. */
  quiet?: boolean;
  children: (reply: T) => ComponentChildren;
}

export function Pane<T extends object>({
  loading: { reply, failure, stale },
  what,
  isEmpty,
  quiet,
  children,
}: PaneProps<T>) {
  if (failure) {
    return (
      <Nothing title={`${capitalised(what)} could not be loaded`} diagnoses={[failure]}>
        <div>
          {failure.code !== "not-exported" && (
            <button class="button" onClick={retry}>
              Try again
            </button>
          )}
        </div>
      </Nothing>
    );
  }
  if (!reply || (stale && isEmpty?.(reply))) return <Waiting />;
  const diagnoses = quiet ? [] : ((reply as { diagnostics?: Diagnosis[] }).diagnostics ?? []);
  if (isEmpty?.(reply)) return <Nothing title={`No ${what} to show`} diagnoses={diagnoses} />;
  return (
    <div class="fill" aria-busy={stale}>
      {stale && <div class="busy" />}
      <Notices diagnoses={diagnoses} />
      {children(reply)}
    </div>
  );
}

export const hasNoRows = (reply: { rows: unknown[]; row_count?: number }) => !(reply.row_count ?? reply.rows.length);
