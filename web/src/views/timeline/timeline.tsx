// The timeline below every view. It shows all threads whatever the filters, since it is where they are set.
import { useRef } from "preact/hooks";
import { isLive } from "../../logic/agent";
import { mostTelling } from "../../logic/diagnoses";
import { decode, encode, selectedSpan, selecting, zoomedSpan, zooming } from "../../logic/place";
import type { Timeline } from "../../logic/replies";
import { clamp, width, zoom, type Span } from "../../logic/span";
import { STATE_NAMES } from "../../logic/states";
import { adjust, change, usePlace } from "../../state/address";
import { exported } from "../../state/exported";
import { useView } from "../../state/replies";
import { IconButton, Legend, Select } from "../parts/controls";
import { useSettled, useViewport } from "../parts/hooks";
import { Icon } from "../parts/icons";
import { Folded, Pane } from "../parts/pane";
import { useAbout } from "../result/about";
import { usePages } from "../result/paging";
import { UNFILTERED, useExtent } from "./extent";
import { LABEL_WIDTH, LANE_HEIGHT, TOTAL_HEIGHT, Tracks } from "./tracks";

const PAGE_LANES = 16;
const USUAL_LANES = 4.5;
const BUCKET_PIXELS = 4;
/** With fewer samples than this in a bucket, a busy thread would seem to flicker. */
const BUCKET_SAMPLES = 4;
const CLOSED = "off";

/** The edge that is dragged, or moved with the arrow keys, to give the timeline another height. */
function Resizer({ height }: { height: number }) {
  const grabbed = useRef(0);
  const most = Math.round(innerHeight * 0.7);
  const resize = (wanted: number) => adjust({ timeline: Math.round(clamp(wanted, TOTAL_HEIGHT, most)) });
  return (
    <div
      class="resizer"
      role="separator"
      aria-label="Height of the timeline"
      aria-valuenow={height}
      aria-valuemax={most}
      tabIndex={0}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        grabbed.current = event.clientY + height;
      }}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && resize(grabbed.current - event.clientY)
      }
      onKeyDown={({ key }) =>
        (key === "ArrowUp" || key === "ArrowDown") && resize(height + (key === "ArrowUp" ? LANE_HEIGHT : -LANE_HEIGHT))
      }
    />
  );
}

export function TimelineDock() {
  const place = usePlace();
  const about = useAbout();
  const dock = useRef<HTMLElement>(null);
  const pixels = useViewport(dock).width - LABEL_WIDTH;
  const { pages, onRange } = usePages(PAGE_LANES);
  const isOpen = place.timeline !== CLOSED;

  const extent = useExtent();
  const bounds = extent ?? { from: 0, to: 0 };
  const zoomed = zoomedSpan(place, bounds.to);
  const span = zoomed ?? bounds;
  const sampleSeconds = about?.cpu_s ? about.cpu_s / (about.total_samples || 1) : 0;
  const resolvable = width(span) / (BUCKET_SAMPLES * sampleSeconds);
  const buckets = Math.ceil(clamp(resolvable || Infinity, 1, pixels / BUCKET_PIXELS) / 8) * 8;
  const query = useSettled(extent && pixels > 0 ? encode({ ...selecting(zoomed), buckets }) : "", 40);
  const loading = useView<Timeline>("timeline", isOpen && query ? { ...UNFILTERED, ...decode(query), ...pages } : null);
  const { reply } = loading;

  const show = (next: Span) => adjust(zooming(width(next) < width(bounds) ? next : undefined));
  const selected = selectedSpan(place, bounds.to);
  const lanes = Math.min(reply?.row_count ?? about?.threads ?? 1, USUAL_LANES);
  const height = Number(place.timeline) || TOTAL_HEIGHT + Math.max(1, lanes) * LANE_HEIGHT + 4;
  const states = Object.entries(STATE_NAMES).filter(([state]) => reply && state in reply.whole);
  const tasks = Object.fromEntries([["", "All"], ...(reply?.task_names ?? []).map((name) => [name, name])]);
  if (reply && !reply.elapsed_s && !isLive(reply.state)) {
    return (
      <section ref={dock} class="timeline" aria-label="Timeline">
        <Folded diagnoses={mostTelling(reply.diagnostics, about?.diagnostics ?? [])} />
      </section>
    );
  }
  return (
    <section ref={dock} class="timeline" aria-label="Timeline">
      {isOpen && <Resizer height={height} />}
      <div class="toolbar slim">
        <button class="row" aria-expanded={isOpen} onClick={() => adjust({ timeline: isOpen && CLOSED })}>
          <Icon name={isOpen ? "down" : "right"} />
          <b>Timeline</b>
        </button>
        <Legend entries={states.map(([state, name]) => [name, `var(--${state})`])} />
        {reply && (
          <div class="row end grow">
            {!exported && <span class="clip muted roomy">Drag a range or tick threads to filter every view</span>}
            {!!reply.task_names.length && !exported && (
              <Select label="Task" choices={tasks} value={place.task ?? ""} onChange={(task) => change({ task })} />
            )}
            {selected && (
              <button class="button small" onClick={() => show(selected)}>
                Zoom to range
              </button>
            )}
            {zoomed && (
              <button class="button small" onClick={() => show(bounds)}>
                Show all
              </button>
            )}
            <IconButton
              icon="minus"
              label="Zoom out"
              disabled={!zoomed}
              onClick={() => show(zoom(span, 2, 0.5, bounds))}
            />
            <IconButton icon="plus" label="Zoom in" onClick={() => show(zoom(span, 0.5, 0.5, bounds))} />
          </div>
        )}
      </div>
      {isOpen && (
        <div class="dock" style={{ height: `${height}px` }}>
          <Pane loading={loading} what="timeline" quiet>
            {(loaded) => <Tracks reply={loaded} span={span} bounds={bounds} show={show} onRange={onRange} />}
          </Pane>
        </div>
      )}
    </section>
  );
}
