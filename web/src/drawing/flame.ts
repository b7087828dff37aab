import { shortened, type Box, type Levels } from "../logic/flame";
import { crisp } from "./canvas";
import { themed } from "./palette";

export const LEVEL_HEIGHT = 20;
const PADDING = 4;

export interface Paint {
  fill: string;
  /** Of the label, where that is not the page's own text colour. */
  ink?: string;
}

export interface FlameScene<Node> {
  levels: Levels<Node>;
  width: number;
  height: number;
  scrollTop: number;
  paint: (node: Node) => Paint;
  outlined?: Box<Node>;
}

/** Draws only the levels on screen, so the depth of a stack costs nothing. */
export function drawFlame<Node extends { function: string }>(
  context: CanvasRenderingContext2D,
  scene: FlameScene<Node>,
): void {
  const { levels, width, height, scrollTop, outlined } = scene;
  const rectangle = (box: Box<Node>) => {
    const left = crisp(box.left * width);
    const full = crisp((box.left + box.width) * width) - left;
    return [left, box.level * LEVEL_HEIGHT - scrollTop, full > 2 ? full - 1 : full, LEVEL_HEIGHT - 1] as const;
  };
  context.font = `11px ${themed("mono")}`;
  context.textBaseline = "middle";
  const letterWidth = context.measureText("m").width;
  const first = Math.floor(scrollTop / LEVEL_HEIGHT);
  for (const box of levels.slice(first, first + Math.ceil(height / LEVEL_HEIGHT) + 1).flat()) {
    const [left, top, boxWidth, boxHeight] = rectangle(box);
    if (boxWidth <= 0) continue;
    context.globalAlpha = box.ancestor ? 0.45 : 1;
    const { fill, ink }: Paint = box.node ? scene.paint(box.node) : { fill: themed("line") };
    context.fillStyle = fill;
    context.fillRect(left, top, boxWidth, boxHeight);
    context.globalAlpha = 1;
    const room = boxWidth - 2 * PADDING;
    const label = shortened(box.node?.function ?? "all", Math.floor(room / letterWidth));
    context.fillStyle = (!box.ancestor && ink) || themed("text");
    if (label) context.fillText(label, left + PADDING, top + LEVEL_HEIGHT / 2, room);
  }
  if (!outlined) return;
  const [left, top, boxWidth, boxHeight] = rectangle(outlined);
  context.strokeStyle = themed("text");
  context.strokeRect(left + 0.5, top + 0.5, Math.max(1, boxWidth - 1), boxHeight - 1);
}
