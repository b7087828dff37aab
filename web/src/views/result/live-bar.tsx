import { useState } from "preact/hooks";
import { bytes, count, duration, plural, ratio } from "../../logic/format";
import { attempt, request, resultPath } from "../../state/api";
import { useAtom } from "../../state/atom";
import { progress, resultPulse } from "../../state/live";
import { useHost } from "../agent/host";
import { Meter } from "../parts/controls";
import { Icon, type IconName } from "../parts/icons";

/** A recording under way: how far it is, and its controls. */
export function LiveBar({ id, paused }: { id: string; paused: boolean }) {
  const now = useAtom(progress).get(id);
  const [text, setText] = useState("");
  const send = (action: string, body?: object) =>
    attempt(async () => {
      await request("POST", resultPath(id, action), body);
      resultPulse.value++;
    });
  const mark = (event: Event) => {
    event.preventDefault();
    void send("mark", text ? { text } : {});
    setText("");
  };
  const control = (label: string, icon: IconName) => (
    <button class="button" onClick={() => send(label.toLowerCase())}>
      <Icon name={icon} />
      {label}
    </button>
  );
  return (
    <section class="toolbar live" aria-label="Recording">
      {now && (
        <>
          <b>{duration(Math.floor(now.elapsed_s * 10) / 10)}</b>
          {now.percent !== undefined && <Meter label="Progress" share={now.percent / 100} />}
          <span>{plural(now.samples, "sample")}</span>
          {now.lost_samples > 0 && <span class="badge warning">{count(now.lost_samples)} lost</span>}
          <span class="muted">
            {bytes(now.bytes)} of {bytes(now.data_limit_bytes)}
          </span>
          <Meter label="Data used" share={ratio(now.bytes, now.data_limit_bytes)} />
        </>
      )}
      {!useHost()?.read_only && (
        <div class="row end trailing">
          <form class="row" onSubmit={mark}>
            <input
              aria-label="Name of the mark"
              placeholder="Name this moment"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <button class="button">
              <Icon name="flag" />
              Mark
            </button>
          </form>
          {paused ? control("Resume", "play") : control("Pause", "pause")}
          {control("Stop", "stop")}
        </div>
      )}
    </section>
  );
}
