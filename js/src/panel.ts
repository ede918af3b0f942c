// One panel: its chart, its ICE lines, and the pointer's hover, click and brush.
import { Chart, PADDING } from "./chart";
import { button, h, set, setText, svg } from "./dom";
import { Lines, type Point } from "./ice";
import type { Panel, Points } from "./wire";

const LEAST_DRAG = 4;
const AXIS_ROOM = 44;

export interface Gestures {
  /** Absent for the panel that is already enlarged. */
  enlarge?: () => void;
  pick(what: string, at: number): void;
  offerAle(): void;
  hover(row: number | null): void;
  brush(rows: number[]): void;
}

export class PanelView {
  readonly element: HTMLElement;
  private readonly chart = new Chart();
  private readonly canvas = h("canvas", { hidden: true, "aria-hidden": "true" });
  private readonly lit = svg("path", { class: "pdw-lit" });
  private readonly box = svg("rect", { class: "pdw-brush" });
  private readonly overlay = svg("svg", { class: "pdw-overlay", "aria-hidden": "true" }, this.lit, this.box);
  private readonly area = h("div", { class: "pdw-area" }, this.canvas, this.chart.element, this.overlay);
  private readonly correlation = button("", () => this.gestures.offerAle(), {
    class: "pdw-correlation",
    hidden: true,
  });
  private readonly enlarge = button("Enlarge", () => this.gestures.enlarge?.(), { class: "pdw-enlarge" });
  private readonly mark = h("span", { class: "pdw-provisional", hidden: true }, "provisional");
  /** Its place in the picture, which may for a while not be its place on the page. */
  place = 0;
  inView = true;
  private hovered = false;
  private lines: Lines | undefined;
  private anchor: Point | undefined;
  private points: Points | undefined;

  constructor(private readonly gestures: Gestures) {
    const head = h(
      "div",
      { class: "pdw-head" },
      this.mark,
      this.correlation,
      ...(gestures.enlarge ? [this.enlarge] : []),
    );
    this.element = h("figure", { class: "pdw-panel" }, head, this.area);
    this.area.addEventListener("pointerdown", (event) => {
      if (event.button === 0) this.anchor = this.at(event);
    });
    this.area.addEventListener("pointermove", (event) => this.move(event));
    this.area.addEventListener("pointerup", (event) => this.release(event));
    this.area.addEventListener("pointercancel", () => this.drop());
    this.area.addEventListener("pointerenter", () => this.hover(true));
    this.area.addEventListener("pointerleave", ({ pointerType }) => {
      // A finger leaves before its tap has shown the tooltip.
      if (pointerType !== "touch") this.hover(false);
      this.drop();
      gestures.hover(null);
    });
  }

  /** Until it is drawn, it keeps about the room that it will take. */
  reserve({ height }: Panel): void {
    if (!this.chart.view) this.chart.element.style.minHeight = `${height + AXIS_ROOM}px`;
  }

  async draw(panel: Panel, config: object, width: number, isProvisional: boolean): Promise<void> {
    set(this.mark, { hidden: !isProvisional });
    set(this.element, { "data-provisional": isProvisional });
    const { title, correlatedWith, hasAle, height, yDomain, ice } = panel;
    set(this.element, { "aria-label": title });
    set(this.enlarge, { "aria-label": `Enlarge ${title}`, hidden: Boolean(panel.points) });
    const warning = `${title} is strongly correlated with ${correlatedWith}. Partial dependence treats them as independent; ALE does not.`;
    set(this.correlation, { hidden: !correlatedWith, disabled: hasAle, title: correlatedWith && warning });
    setText(
      this.correlation,
      correlatedWith ? `correlated with ${correlatedWith}${hasAle ? "" : " · add ALE"}` : "",
    );

    await this.chart.draw(panel, { config, size: { width, height }, yDomain, hovered: this.hovered });
    set(this.chart.element, { style: null });
    this.lines = ice && this.chart.view ? new Lines(ice, this.chart.view) : undefined;
    this.points = panel.points;
    set(this.area, { style: panel.points ? "cursor: pointer" : null });
    this.canvas.hidden = !this.lines;
    this.lines?.paint(this.canvas);
    set(this.overlay, { style: this.canvas.getAttribute("style") });
    this.light(null);
  }

  light(row: number | null): void {
    set(this.lit, { d: row === null ? null : this.lines?.pathOf(row) });
  }

  close(): void {
    this.chart.close();
  }

  private hover(hovered: boolean): void {
    this.hovered = hovered;
    this.chart.hover(hovered);
  }

  private at({ clientX, clientY }: PointerEvent): Point {
    const { left, top } = this.area.getBoundingClientRect();
    const [x, y] = this.lines?.origin ?? [0, 0];
    return [clientX - left - x, clientY - top - y];
  }

  private isDrag([x, y]: Point): boolean {
    return this.anchor !== undefined && Math.hypot(x - this.anchor[0], y - this.anchor[1]) >= LEAST_DRAG;
  }

  private move(event: PointerEvent): void {
    const point = this.at(event);
    if (!this.lines) return;
    if (!this.anchor || !this.isDrag(point)) {
      this.gestures.hover(this.lines.rowNear(point));
      return;
    }
    this.area.setPointerCapture(event.pointerId);
    this.gestures.hover(null);
    const [[x0, y0], [x1, y1]] = [this.anchor, point];
    set(this.box, {
      x: Math.min(x0, x1),
      y: Math.min(y0, y1),
      width: Math.abs(x1 - x0),
      height: Math.abs(y1 - y0),
    });
  }

  private release(event: PointerEvent): void {
    const point = this.at(event);
    if (this.anchor && !this.isDrag(point)) this.click(event);
    else if (this.anchor && this.lines) this.gestures.brush(this.lines.rowsThrough(this.anchor, point));
    this.drop();
  }

  /** In the grid, ICE lines are too dense to leave room for any other click, so only enlarged ones pick a row. */
  private click(event: PointerEvent): void {
    const { points, chart, gestures } = this;
    if (!points || !chart.view) {
      const row = this.lines?.rowNear(this.at(event)) ?? null;
      if (gestures.enlarge) gestures.enlarge();
      else if (row !== null) gestures.pick("row", row);
      return;
    }
    const x = event.clientX - this.area.getBoundingClientRect().left - chart.view.origin()[0] - PADDING;
    const scale = chart.view.scale("x");
    const distances = points.x.map((value) => Math.abs(scale(value) - x));
    const isMissing = points.hasMissing && x > chart.view.width() + LEAST_DRAG;
    const point = isMissing ? distances.length : distances.indexOf(Math.min(...distances));
    gestures.pick(points.what, points.first + point);
  }

  private drop(): void {
    this.anchor = undefined;
    set(this.box, { width: null, height: null });
  }
}
