import { matches, type Events } from "../../logic/agent";
import { items, toggled } from "../../logic/place";
import { adjust, usePlace } from "../../state/address";
import type { Loading } from "../../state/replies";
import { Card, Search } from "../parts/controls";
import { Pane } from "../parts/pane";

const MOST_SHOWN = 60;

export function EventPicker({ loading }: { loading: Loading<Events> }) {
  const { event, "event-search": search = "" } = usePlace();
  const list = ({ rows }: Events) => {
    const found = rows
      .filter((row) => matches(search, row.name, row.kind, row.description))
      .sort((one, other) => Number(other.available) - Number(one.available));
    return (
      <div class="events" tabIndex={0} role="group" aria-label="Events of this machine">
        {found.slice(0, MOST_SHOWN).map(({ name, description, available, reason }) => (
          <label key={name} class="choice">
            <input
              type="checkbox"
              disabled={!available}
              checked={items(event).includes(name)}
              onChange={() => adjust({ event: toggled(event, name) })}
            />
            <code class={available ? "" : "muted"}>{name}</code>
            <span class="muted">{available ? description : `Not available: ${reason}`}</span>
          </label>
        ))}
        {found.length > MOST_SHOWN && <p class="muted">{found.length - MOST_SHOWN} more: search to narrow them.</p>}
        {!found.length && <p class="muted">No event of this machine matches “{search}”.</p>}
      </div>
    );
  };
  return (
    <Card title="Events" actions={<Search label="Search events" name="event-search" />}>
      <div class="stack padded">
        <input
          aria-label="Events to sample"
          placeholder="Default: cycles, else cpu-clock"
          value={event ?? ""}
          onInput={({ currentTarget }) => adjust({ event: currentTarget.value })}
        />
        <Pane loading={loading} what="events" quiet>
          {list}
        </Pane>
      </div>
    </Card>
  );
}
