// One result: its tabs, the view on show and the timeline below.
import type { FunctionComponent } from "preact";
import { CONTINUOUS, isLive } from "../../logic/agent";
import { cleared, filters, inView, NARROWING, type Changes } from "../../logic/place";
import type { Summary } from "../../logic/replies";
import { comparing } from "../../logic/sides";
import { change, go, href, usePlace } from "../../state/address";
import { attempt, download, resultPath, withQuery } from "../../state/api";
import { exported } from "../../state/exported";
import { resultPulse } from "../../state/live";
import { useReply } from "../../state/replies";
import { Text } from "../parts/columns";
import { Menu } from "../parts/controls";
import { useKeys } from "../parts/hooks";
import { Icon } from "../parts/icons";
import { Background, Guard, Nothing, Pane } from "../parts/pane";
import { TimelineDock } from "../timeline/timeline";
import { TopBar } from "../top-bar";
import { About } from "./about";
import { CountersView } from "./counters";
import { FlameView } from "./flame";
import { HeatMap } from "./heat-map";
import { Hotspots } from "./hotspots";
import { LiveBar } from "./live-bar";
import { Modules } from "./modules";
import { Source } from "./source";
import { Strip } from "./strip";
import { SummaryView } from "./summary";
import { Threads } from "./threads";
import { BottomUp, Callers, TopDown } from "./trees";
import { Waits } from "./waits";

interface Tab {
  view: string;
  title: string;
  Content: FunctionComponent;
  /** The same view can be had as CSV. */
  isTable?: boolean;
}

const ALL_TABS: Tab[] = [
  { view: "summary", title: "Summary", Content: SummaryView },
  { view: "hotspots", title: "Hotspots", Content: Hotspots, isTable: true },
  { view: "bottom-up", title: "Bottom-up", Content: BottomUp, isTable: true },
  { view: "top-down", title: "Top-down", Content: TopDown, isTable: true },
  { view: "callers", title: "Callers", Content: Callers },
  { view: "flame", title: "Flame graph", Content: FlameView },
  { view: "source", title: "Source", Content: Source },
  { view: "threads", title: "Threads", Content: Threads, isTable: true },
  { view: "waits", title: "Waits", Content: Waits, isTable: true },
  { view: "heat-map", title: "Heat map", Content: HeatMap },
  { view: "counters", title: "Counters", Content: CountersView, isTable: true },
  { view: "modules", title: "Modules", Content: Modules, isTable: true },
];

const TABS = ALL_TABS.filter(
  ({ view }) => !exported || view in exported.views || Object.values(exported.functions).some((views) => view in views),
);

/** The API's views that are part of another tab here. */
const SHOWN_IN: Record<string, string> = { asm: "source", timeline: "threads", stacks: "hotspots" };

const EXPORTS = {
  html: "Page to send (HTML)",
  pprof: "pprof",
  speedscope: "speedscope",
  "perf-script": "perf script (Firefox Profiler)",
  folded: "Folded stacks",
};

function Downloads({ id, tab }: { id: string; tab?: Tab }) {
  const place = usePlace();
  const item = (title: string, path: string, query: Changes, name?: string) => (
    <button key={title} onClick={() => attempt(() => download(withQuery(resultPath(id, path), query), name))}>
      {title}
    </button>
  );
  const table = {
    ...filters(place),
    "group-by": tab?.view === "hotspots" && place["group-by"],
    search: place.search,
    limit: 0,
    format: "csv",
  };
  return (
    <Menu label="Download">
      {item("The result file", "file", { since: place.since, until: place.until })}
      {tab?.isTable && item(`${tab.title} as CSV`, tab.view, table, `${id}-${tab.view}.csv`)}
      {Object.entries(EXPORTS).map(([format, title]) => item(title, "export", { ...filters(place), format }))}
    </Menu>
  );
}

export function ResultPage({ id }: { id: string }) {
  const place = usePlace();
  const awaitsStretch = id === CONTINUOUS && !(place.since && place.until);
  const path = withQuery(resultPath(id, "summary"), { since: place.since, until: place.until });
  const loading = useReply<Summary>(awaitsStretch ? undefined : path, resultPulse);
  const about = loading.reply;
  const view = SHOWN_IN[place.view ?? ""] ?? place.view ?? "summary";
  const tab = TABS.find((each) => each.view === view);
  const turn = (by: number) =>
    go(inView(place, TABS.at(((tab ? TABS.indexOf(tab) : 0) + by) % TABS.length)?.view ?? ""));
  useKeys({ "]": () => turn(1), "[": () => turn(-1), Escape: () => change(cleared(NARROWING)) });
  const isRecording = isLive(about?.state) && !exported && id !== CONTINUOUS;
  return (
    <About.Provider value={about}>
      <TopBar title={id} tabbed>
        {about && about.state !== "finished" && <span class={`badge ${about.state}`}>{about.state}</span>}
        <Text text={about?.platform.command || about?.target} class="mono muted grow" />
        {!exported && (
          <a class="button" href={href(comparing(place))}>
            <Icon name="compare" />
            Compare
          </a>
        )}
        {!exported && <Downloads id={id} tab={tab} />}
      </TopBar>
      <nav class="tabs" aria-label="Views">
        {TABS.map((each) => (
          <a key={each.view} href={href(inView(place, each.view))} aria-current={each === tab ? "page" : undefined}>
            {each.title}
          </a>
        ))}
      </nav>
      <main class="sheet">
        {id === CONTINUOUS && <Strip />}
        {isRecording && <LiveBar id={id} paused={about?.state === "paused"} />}
        {loading.failure || awaitsStretch ? (
          <Pane loading={loading} what="the result">
            {() => null}
          </Pane>
        ) : (
          <Background.Provider value={about?.diagnostics ?? []}>
            <div class="fill">
              {tab ? (
                <Guard key={view}>
                  <tab.Content />
                </Guard>
              ) : (
                <Nothing title={`There is no view called “${view}”. Pick one of the tabs above.`} />
              )}
            </div>
            {(!exported || exported.views.timeline) && <TimelineDock />}
          </Background.Provider>
        )}
      </main>
    </About.Provider>
  );
}
