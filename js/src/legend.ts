// One legend for the whole grid, since each panel is a view of its own.
import * as vega from "vega";
import { h, svg } from "./dom";
import type { Series } from "./wire";

// Vega exports the function that draws its point shapes, but does not declare its type.
const { pathSymbols } = vega as unknown as {
  pathSymbols(shape: string): { draw(context: CanvasPath, size: number): void };
};

export function legendEntry({ label, colour, dash, shape, joined }: Series): HTMLElement {
  const line = svg("line", {
    x1: -16,
    x2: 16,
    stroke: colour,
    "stroke-width": 2.25,
    "stroke-dasharray": dash.join(" "),
  });
  const marker = svg("path", { d: outline(shape), fill: colour });
  const width = joined ? 32 : 12;
  const box = { width, height: 12, viewBox: `${-width / 2} -6 ${width} 12`, "aria-hidden": "true" };
  return h("li", {}, svg("svg", box, ...(joined ? [line, marker] : [marker])), label);
}

function outline(shape: string): string {
  const steps: string[] = [];
  const pen = {
    moveTo: (x: number, y: number) => steps.push(`M${x},${y}`),
    lineTo: (x: number, y: number) => steps.push(`L${x},${y}`),
    rect: (x: number, y: number, width: number, height: number) =>
      steps.push(`M${x},${y}h${width}v${height}H${x}Z`),
    arc: (_x: number, _y: number, r: number) => steps.push(`A${r},${r} 0 1 1 ${-r},0A${r},${r} 0 1 1 ${r},0`),
    closePath: () => steps.push("Z"),
  };
  pathSymbols(shape).draw(pen as unknown as CanvasPath, 50);
  return steps.join("");
}
