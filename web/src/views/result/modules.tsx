import { percent } from "../../logic/format";
import type { Module, Unit } from "../../logic/replies";
import { adjust, usePlace } from "../../state/address";
import { amount, numberColumn, textColumn } from "../parts/columns";
import { Terms } from "../parts/controls";
import { Grid, type Column } from "../parts/grid";
import { Diagnoses, hasNoRows, Pane } from "../parts/pane";
import { Toolbar } from "./filters";
import { usePagedView } from "./paging";
import { Side } from "./stacks";

function found(title: string, width: number, what: (module: Module) => string | false): Column<Module> {
  return {
    title,
    width,
    cell: (module) => <span class={what(module) ? "badge good" : "badge"}>{what(module) || "none"}</span>,
  };
}

/** A stripped module has some names, and a warning about the rest. */
function symbols({ symbols_from, diagnostics }: Module) {
  const kind = diagnostics.some(({ code }) => code === "no-symbols") ? "warning" : symbols_from && "good";
  return <span class={`badge ${kind}`}>{symbols_from || "none"}</span>;
}

function columns(unit: Unit): Column<Module>[] {
  return [
    textColumn("Module", "name", 140, 1, "mono"),
    numberColumn("Self", "self", amount(unit)),
    { ...numberColumn("Self %", "self_share", percent, 72), sort: undefined },
    { title: "Symbols", width: 116, cell: symbols },
    found("Lines", 76, (module) => module.has_lines && "found"),
    found("Source", 76, (module) => module.has_source && "found"),
    textColumn("Path", "path", 140, 2),
  ];
}

const keyOf = (module: Module) => `${module.path} ${module.name} ${module.build_id}`;

export function Modules() {
  const { select } = usePlace();
  const { loading, grid } = usePagedView<Module>("modules", "self");
  const selected = grid.rows.find((module) => keyOf(module) === select) ?? grid.rows[0];
  return (
    <>
      <Toolbar />
      <Pane loading={loading} what="modules" isEmpty={hasNoRows}>
        {({ unit }) => (
          <div class="split">
            <Grid
              {...grid}
              label="Modules"
              columns={columns(unit)}
              isSelected={(module) => module === selected}
              onSelect={(module) => adjust({ select: keyOf(module) })}
            />
            {selected && (
              <Side title="Module" heading={<span class="clip mono muted">{selected.name}</span>}>
                <div class="scroll" tabIndex={0}>
                  <Terms
                    class="facts stacked padded"
                    terms={{
                      Path: selected.path,
                      "Build id": selected.build_id,
                      "Debug file": selected.debug_file,
                      "Looked in": selected.looked_in.join("\n"),
                    }}
                  />
                  <div class="stack padded">
                    <Diagnoses diagnoses={selected.diagnostics} />
                  </div>
                </div>
              </Side>
            )}
          </div>
        )}
      </Pane>
    </>
  );
}
