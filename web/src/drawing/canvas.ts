/** Clears a canvas and sizes it for the screen. What is drawn on it is then measured in CSS pixels. */
export function prepare(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D | null {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context?.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** The nearest edge of a device pixel, so that neighbouring boxes meet without a seam. */
export const crisp = (position: number) => Math.round(position * devicePixelRatio) / devicePixelRatio;
