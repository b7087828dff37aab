import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { frameColour, KIND_TINTS } from "../../drawing/palette";
import { baseName, count, percent, plural } from "../../logic/format";
import { decode, encode, type Changes } from "../../logic/place";
import type { Frame, Page, Stack } from "../../logic/replies";
import { exported } from "../../state/exported";
import { resultPulse } from "../../state/live";
import { useReply, viewPath } from "../../state/replies";
import { amount, Text } from "../parts/columns";
import { useKept, useSettled } from "../parts/hooks";
import { hasNoRows, Pane } from "../parts/pane";
import { atLine, linkTo } from "./about";

const STACKS = 10;
const FIRST_FRAMES = 200;

/** A stack, the leaf first. Each frame leads to its line, measured by `metric` if that is given. */
export function Frames({ frames, most, metric }: { frames: Frame[]; most?: number; metric?: "wait" }) {
  const [whole, setWhole] = useState(false);
  const shown = frames.slice(0, most ?? (whole ? frames.length : FIRST_FRAMES));
  const rest = `${count(frames.length - shown.length)} more`;
  return (
    <ol class="frames">
      {shown.map((frame, index) => (
        <li key={index}>
          <a href={linkTo("source", frame, { ...atLine(frame), ...(metric && { metric, event: undefined }) })}>
            <i
              class="swatch"
              title={`${frame.kind} code`}
              style={{ background: frameColour(KIND_TINTS[frame.kind]) }}
            />
            <Text text={frame.function} class={frame.inlined ? "mono inlined" : "mono"} />
            <Text
              text={frame.line ? `${baseName(frame.file)}:${frame.line}` : frame.module}
              hint={`${frame.module} ${frame.file}`}
              class="muted"
            />
          </a>
        </li>
      ))}
      {shown.length < frames.length && (
        <li class="muted">{most ? rest : <button onClick={() => setWhole(true)}>Show {rest}</button>}</li>
      )}
    </ol>
  );
}

export function StackList({
  stacks,
  metric,
}: {
  metric?: "wait";
  stacks: { title: string; share: number; frames: Frame[]; then?: { title: string; frames: Frame[] } }[];
}) {
  return (
    <div class="scroll">
      {stacks.map(({ title, share, frames, then }, index) => (
        <details key={index} class="call-stack" open={index < 2}>
          <summary>
            <b class="number">{percent(share)}</b>
            <span class="clip muted">{title}</span>
          </summary>
          <Frames frames={frames} metric={metric} />
          {then && <h3 class="clip">{then.title}</h3>}
          {then && <Frames frames={then.frames} />}
        </details>
      ))}
    </div>
  );
}

export function Side({
  title,
  heading,
  children,
}: {
  title: string;
  heading: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <aside class="side" aria-label={title}>
      <div class="side-heading">
        <h2>{title}</h2>
        {heading}
      </div>
      {children}
    </aside>
  );
}

interface Subject {
  name: string;
  query: Changes;
  /** The table is waiting for its rows, which the agent should answer first. */
  held?: boolean;
}

function LoadedStacks({ name, query, held }: Subject) {
  const path = viewPath("stacks", { ...decode(useSettled(encode(query))), limit: STACKS });
  const loading = useReply<Page<Stack>>(useKept("", held ? undefined : path), resultPulse);
  return (
    <Side title="Heaviest stacks" heading={<Text text={name} class="mono muted" />}>
      <Pane loading={loading} what="stacks" isEmpty={hasNoRows} quiet={!!loading.reply?.rows.length}>
        {({ rows, unit }) => (
          <StackList
            stacks={rows.map(({ value, share, samples, frames }) => ({
              share,
              frames,
              title: `${amount(unit)(value)} · ${plural(samples, "sample")}`,
            }))}
          />
        )}
      </Pane>
    </Side>
  );
}

/** The pane beside a table. `query` holds the filters that leave the selected row's samples. */
export function HeaviestStacks(props: Subject) {
  return exported ? null : <LoadedStacks {...props} />;
}
