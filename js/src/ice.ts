// ICE lines in pixels. Vega would spend half a second on their points, so they go on a canvas.
import type { View } from "vega";
import { PADDING } from "./chart";
import { set } from "./dom";
import { Raster } from "./raster";
import type { Ice } from "./wire";

export type Point = [x: number, y: number];
type Segment = [...Point, ...Point];
type Pen = Pick<CanvasPath, "moveTo" | "lineTo">;

const REACH = 6;

export class Lines {
  /** The corner of the plotting area within the chart. All other positions are measured from it. */
  readonly origin: Point;
  readonly width: number;
  readonly height: number;
  private readonly xs: number[];
  private readonly points: number;

  constructor(
    private readonly ice: Ice,
    view: View,
  ) {
    const [left, top] = view.origin();
    const scale = view.scale("x");
    this.origin = [left + PADDING, top + PADDING];
    this.width = view.width();
    this.height = view.height();
    this.xs = ice.x.map((value) => scale(value));
    this.points = ice.x.length + (ice.missing ? 1 : 0);
  }

  paint(canvas: HTMLCanvasElement): void {
    const { missing, pen, pens } = this.ice;
    const width = Math.ceil(this.width + (missing ? missing.offset + missing.half : 0));
    const density = devicePixelRatio;
    // Only a change is written, since a canvas whose size is set gets new memory and a new layout.
    set(canvas, {
      width: Math.floor(width * density),
      height: Math.floor(this.height * density),
      style: `left:${this.origin[0]}px;top:${this.origin[1]}px;width:${width}px;height:${this.height}px`,
    });
    const raster = new Raster(canvas, density);
    pens.forEach(([colour, opacity], number) => {
      raster.layer(colour, opacity, () => {
        for (let line = 0; line < pen.length; line++) if (pen[line] === number) this.trace(line, raster);
      });
    });
    raster.show();
  }

  /** An SVG path through the lines of one row. */
  pathOf(row: number): string {
    let path = "";
    const step = (letter: string) => (x: number, y: number) => {
      path += `${letter}${x.toFixed(2)},${y.toFixed(2)}`;
    };
    this.ice.rows.forEach((own, line) => {
      if (own === row) this.trace(line, { moveTo: step("M"), lineTo: step("L") });
    });
    return path;
  }

  rowNear([x, y]: Point): number | null {
    let [nearest, least] = [null as number | null, REACH];
    if (y < 0 || y > this.height) return null;
    this.eachBetween(x, x, (row, top, bottom) => {
      const distance = Math.max(top - y, y - bottom, 0);
      if (distance < least) [nearest, least] = [row, distance];
    });
    return nearest;
  }

  rowsThrough([x0, y0]: Point, [x1, y1]: Point): number[] {
    // Beyond the plotting area, lines are cut off and cannot be seen.
    const [high, low] = [Math.max(Math.min(y0, y1), 0), Math.min(Math.max(y0, y1), this.height)];
    if (high > low) return [];
    const rows = new Set<number>();
    this.eachBetween(Math.min(x0, x1), Math.max(x0, x1), (row, top, bottom) => {
      if (top <= low && bottom >= high) rows.add(row);
    });
    return [...rows];
  }

  /** Visits each straight piece of each line that lies between two x, with the heights that it spans. */
  private eachBetween(
    left: number,
    right: number,
    visit: (row: number, top: number, bottom: number) => void,
  ): void {
    this.ice.rows.forEach((row, line) => {
      let last: Point = [0, 0];
      const moveTo = (...point: Point): void => {
        last = point;
      };
      const lineTo = (...point: Point): void => {
        if (last[0] <= right && point[0] >= left) {
          const ends = [left, right].map((x) => heightAt(x, [...last, ...point]));
          visit(row, Math.min(...ends), Math.max(...ends));
        }
        last = point;
      };
      this.trace(line, { moveTo, lineTo });
    });
  }

  private trace(line: number, pen: Pen): void {
    const { heights, missing } = this.ice;
    const { xs, height, width } = this;
    const y = (point: number): number => (0.5 - (heights[line * this.points + point] as number)) * height;
    let isDown = false;
    for (let point = 0; point < xs.length; point++) {
      const x = xs[point] as number;
      const own = y(point);
      const isKnown = Number.isFinite(own);
      if (isKnown && isDown) pen.lineTo(x, own);
      else if (isKnown) pen.moveTo(x, own);
      isDown = isKnown;
    }
    if (missing && Number.isFinite(y(xs.length))) {
      pen.moveTo(width + missing.offset - missing.half, y(xs.length));
      pen.lineTo(width + missing.offset + missing.half, y(xs.length));
    }
  }
}

function heightAt(x: number, [x0, y0, x1, y1]: Segment): number {
  return y0 + (y1 - y0) * Math.min(Math.max((x - x0) / (x1 - x0 || 1), 0), 1);
}
