// A flame graph, the root at the top. A click or Enter zooms to a frame; the arrow keys walk the frames.
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { drawFlame, LEVEL_HEIGHT, type Paint } from "../../drawing/flame";
import { boxAt, boxWithPath, layOut, neighbour, pathOf, type Box } from "../../logic/flame";
import type { FlameNode } from "../../logic/replies";
import { clamp } from "../../logic/span";
import { Canvas, Tip, type Point } from "./canvas";
import { tooltip } from "./columns";
import { hasModifier, pointerAt, useViewport } from "./hooks";

interface FlameGraphProps<Node> {
  graph: { ancestors: Node[]; rows: Node[]; total: number };
  paint: (node: Node) => Paint;
  /** The figures of a frame, in a line. */
  describe: (node: Node) => string;
  /** Shown below the graph. */
  footer: ComponentChildren;
  onZoom: (path: string, node?: Node) => void;
  onOpen: (node: Node) => void;
}

export function FlameGraph<Node extends FlameNode>({
  graph,
  paint,
  describe,
  footer,
  onZoom,
  onOpen,
}: FlameGraphProps<Node>) {
  const scroller = useRef<HTMLDivElement>(null);
  const viewport = useViewport(scroller);
  const levels = useMemo(() => layOut(graph.ancestors, graph.rows, graph.total), [graph]);
  const [pointer, setPointer] = useState<Point & { level: number; x: number }>();
  // A path, and not a box, so that it outlasts the refresh of a live graph.
  const [focusedPath, setFocusedPath] = useState<string>();
  const focused = focusedPath === undefined ? undefined : boxWithPath(levels, focusedPath);
  const hovered = pointer && boxAt(levels, pointer.level, pointer.x);

  const locate = (event: MouseEvent) => {
    const { x, y } = pointerAt(event);
    const level = Math.floor((y * viewport.height + viewport.scrollTop) / LEVEL_HEIGHT);
    return { clientX: event.clientX, clientY: event.clientY, x, level };
  };
  const under = (event: MouseEvent) => boxAt(levels, locate(event).level, locate(event).x);
  const zoomTo = (box?: Box<Node>) => box && onZoom(pathOf(box), box.node);
  const open = (box?: Box<Node>) => box?.node && onOpen(box.node);
  const press = (event: KeyboardEvent) => {
    const current = focused ?? levels[graph.ancestors.length]?.[0];
    if (!current || !scroller.current || hasModifier(event)) return;
    if (event.key.startsWith("Arrow")) {
      const next = neighbour(levels, current, event.key) ?? current;
      const top = next.level * LEVEL_HEIGHT;
      scroller.current.scrollTop = clamp(viewport.scrollTop, top + LEVEL_HEIGHT - viewport.height, top);
      setFocusedPath(pathOf(next));
    } else if (event.key === "Enter") zoomTo(current);
    else if (event.key === "s") open(current);
    else if (event.key === "Escape" && graph.ancestors.length) onZoom("");
    else return;
    event.preventDefault();
  };

  return (
    <>
      <div
        ref={scroller}
        class="flame"
        role="application"
        aria-label="Flame graph"
        tabIndex={0}
        onKeyDown={press}
        onBlur={() => setFocusedPath(undefined)}
      >
        <div style={{ height: `${levels.length * LEVEL_HEIGHT}px` }}>
          <div
            class={hovered ? "pinned pointing" : "pinned"}
            onPointerMove={(event) => setPointer(locate(event))}
            onPointerLeave={() => setPointer(undefined)}
            onClick={(event) => zoomTo(under(event))}
            onDblClick={(event) => open(under(event))}
          >
            <Canvas
              {...viewport}
              draw={(context) => drawFlame(context, { ...viewport, levels, paint, outlined: hovered ?? focused })}
            />
          </div>
        </div>
      </div>
      <div class="toolbar slim footer">
        {footer}
        <span class="clip grow number muted" role="status">
          {focused?.node
            ? `${describe(focused.node)} · ${focused.node.function}`
            : "Click to zoom, double-click for the source"}
        </span>
      </div>
      {pointer && hovered?.node && (
        <Tip at={pointer}>
          <b class="mono">{tooltip(hovered.node.function)}</b>
          <span class="muted">
            {hovered.node.module}
            {hovered.node.inlined && " · inlined"}
          </span>
          {describe(hovered.node)}
        </Tip>
      )}
    </>
  );
}
