import { capitalised, duration, percent, plural, ratio } from "../../logic/format";
import type { Summary } from "../../logic/replies";
import { largest } from "../../logic/states";
import { Card, Legend } from "../parts/controls";

const MOST_LABELS = 12;

/** Wall time by the number of CPUs that the program kept busy. */
export function Histogram({ histogram }: Pick<Summary, "histogram">) {
  const tallest = largest(histogram.map((bar) => bar.elapsed_s));
  const whole = histogram.reduce((sum, bar) => sum + bar.elapsed_s, 0);
  const every = Math.ceil(histogram.length / MOST_LABELS);
  const classes = [...new Set(histogram.map((bar) => bar.class))];
  return (
    <Card title="CPU usage" actions={<Legend entries={classes.map((name) => [capitalised(name), `var(--${name})`])} />}>
      <ol class="histogram">
        {histogram.map(({ cpus, elapsed_s, class: kind }, index) => {
          const words = `${plural(cpus, "CPU")} busy for ${duration(elapsed_s)} (${percent(ratio(elapsed_s, whole))}): ${kind}`;
          return (
            <li key={index} title={words} aria-label={words}>
              <i style={{ height: `${ratio(elapsed_s, tallest) * 100}%`, background: `var(--${kind})` }}>
                {elapsed_s > 0 && (every === 1 || elapsed_s === tallest) && <span>{duration(elapsed_s)}</span>}
              </i>
              {index % every === 0 && <span>{cpus}</span>}
            </li>
          );
        })}
      </ol>
      <p class="caption">Elapsed time by the number of CPUs busy at once</p>
    </Card>
  );
}
