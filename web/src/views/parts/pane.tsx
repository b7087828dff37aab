// No pane is ever blank: it shows its content, or that it is loading, or why there is nothing and what to do.
import { createContext, type ComponentChildren } from "preact";
import { useContext, useEffect, useErrorBoundary, useState } from "preact/hooks";
import { isSerious, mostTelling } from "../../logic/diagnoses";
import { capitalised, duration } from "../../logic/format";
import { items } from "../../logic/place";
import type { Diagnosis } from "../../logic/replies";
import { adjust, usePlace } from "../../state/address";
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

/** The diagnoses of the result as a whole, which every view's reply repeats. */
export const Background = createContext<Diagnosis[]>([]);

/** Diagnoses folded to the first one's first line. */
export function Folded({ diagnoses, children }: { diagnoses: Diagnosis[]; children?: ComponentChildren }) {
  const isMild = !diagnoses.some(isSerious);
  return (
    <details class={isMild ? "notices mild" : "notices"}>
      <summary>
        <Icon name={isMild ? "info" : "warning"} />
        <span class="clip grow" role="status">
          {diagnoses[0]?.message}
        </span>
        <u>{diagnoses.length > 1 ? `${diagnoses.length - 1} more` : "Details"}</u>
      </summary>
      <Diagnoses diagnoses={diagnoses} />
      {children}
    </details>
  );
}

/** Warnings over a view that has content. */
function Notices({ diagnoses }: { diagnoses: Diagnosis[] }) {
  const hidden = items(usePlace().hide);
  const shown = diagnoses.filter(({ code }) => !hidden.includes(code));
  const hide = () => adjust({ hide: [...new Set([...hidden, ...shown.map(({ code }) => code)])].join(",") });
  if (!shown.length) return null;
  return (
    <Folded diagnoses={shown}>
      <button class="button small" onClick={hide}>
        Hide from the views
      </button>
    </Folded>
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
  if (!diagnoses.length && !children) return <p class="state plain">{title}</p>;
  // These are long, and one for each module: unless they come first, they would bury the cause.
  const asides = diagnoses.filter(({ code }, index) => index > 0 && code === "no-symbols");
  return (
    <div class="state" role="status">
      <h2>{title}</h2>
      <Diagnoses diagnoses={diagnoses.filter((diagnosis) => !asides.includes(diagnosis))} />
      {asides.length > 0 && <Folded diagnoses={asides} />}
      {children}
    </div>
  );
}

/** Keeps a fault in drawing one part from taking the page with it. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary(console.error);
  if (!error) return <>{children}</>;
  const fault = {
    code: "viewer-fault",
    severity: "error",
    message: String(error),
    fix: "hotline report shows the same views in a shell",
  } as const;
  return (
    <Nothing title="The viewer could not draw this" diagnoses={[fault]}>
      <div>
        <button class="button" onClick={reset}>
          Try again
        </button>
      </div>
    </Nothing>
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
  /** Which diagnoses take a line above the content: unless this says otherwise, warnings and errors. */
  concerns?: (diagnosis: Diagnosis) => boolean;
  children: (reply: T) => ComponentChildren;
}

export function Pane<T extends object>({
  loading: { reply, failure, stale },
  what,
  isEmpty,
  quiet,
  concerns = isSerious,
  children,
}: PaneProps<T>) {
  const background = useContext(Background);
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
  const diagnoses = quiet ? [] : mostTelling((reply as { diagnostics?: Diagnosis[] }).diagnostics ?? [], background);
  if (isEmpty?.(reply)) return <Nothing title={`No ${what} to show`} diagnoses={diagnoses} />;
  return (
    <div class="fill" aria-busy={stale}>
      {stale && <div class="busy" />}
      <Notices diagnoses={diagnoses.filter(concerns)} />
      {children(reply)}
    </div>
  );
}

export const hasNoRows = (reply: { rows: unknown[]; row_count?: number }) => !(reply.row_count ?? reply.rows.length);
