import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAtom } from "../state/atom";
import { disconnected } from "../state/live";
import { theme, toggleTheme } from "../state/theme";
import { Dialog, IconButton, Terms } from "./parts/controls";
import { useKeys } from "./parts/hooks";
import { Icon } from "./parts/icons";

const KEYS = {
  "[ ]": "Previous and next view",
  "/": "Search",
  "↑ ↓": "Move in a table, or between a frame and its caller",
  "← →": "Close and open a node, move along a flame graph, pan the timeline",
  "*": "Open the hot path below a node",
  Enter: "Show the source, zoom to a frame, or filter by the timeline's range",
  c: "Callers of the selected function",
  s: "Source of the selected frame",
  "n p": "Next and previous hot line",
  "+ -": "Zoom the timeline (or Ctrl and the wheel)",
  Esc: "Reset the zoom, then the filters",
  t: "Light or dark",
};

export function TopBar({ title, tabbed, children }: { title: string; tabbed?: boolean; children?: ComponentChildren }) {
  const [helping, setHelping] = useState(false);
  const other = useAtom(theme) === "dark" ? "light" : "dark";
  useEffect(() => void (document.title = `${title} · Hotline`), [title]);
  useKeys({
    "?": () => setHelping(true),
    t: toggleTheme,
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
  });
  return (
    <header>
      <div class={tabbed ? "top" : "top ruled"}>
        <a class="brand" href="#">
          <Icon name="logo" />
          Hotline
        </a>
        <h1 class="clip">{title}</h1>
        {children ?? <span class="grow" />}
        <IconButton icon="theme" label={`Switch to the ${other} theme`} onClick={toggleTheme} />
        <IconButton icon="keys" label="Keyboard shortcuts" onClick={() => setHelping(true)} />
      </div>
      {useAtom(disconnected) && (
        <p class="banner" role="status">
          The live link to the agent is down. Reconnecting… Recordings go on without it.
        </p>
      )}
      {helping && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelping(false)}>
          <Terms class="facts keys" terms={KEYS} />
          <div class="row end">
            <button class="button">Close</button>
          </div>
        </Dialog>
      )}
    </header>
  );
}
