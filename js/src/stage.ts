// Draws a picture: the grid, the enlarged panel and any other charts.
import { Chart } from "./chart";
import { h, set, setText, uniqueId, whenChanged } from "./dom";
import { PanelGrid } from "./grid";
import { legendEntry } from "./legend";
import type { Link } from "./link";
import { PanelView } from "./panel";
import type { Grid, Picture, Series } from "./wire";

/** Milliseconds of drawing after which the page gets a turn, and may bring a newer picture. */
const TURN = 120;
/** The same for panels out of view, which must not hold up scrolling. */
const UNSEEN_TURN = 8;
/** Those wait this long for a newer picture, which a slider in motion soon brings. */
const REST = 100;
const PRINTING = ["beforeprint", "afterprint"];

export class Stage {
  readonly element: HTMLElement;
  /** Ends a pause in the drawing. */
  wake = (): void => {};
  private readonly inks = h("style");
  private readonly legend = h("ul", { class: "pdw-legend", "aria-label": "Legend" });
  private readonly label = h("div", { class: "pdw-y-title" });
  private readonly cells = new PanelGrid(
    () => this.panel(true),
    () => this.wake(),
  );
  private readonly panels = h("div", { class: "pdw-panels" }, this.cells.element);
  private readonly overTime = h("div");
  private readonly others = h("div", { class: "pdw-plots" });
  private readonly focus: PanelView;
  private readonly pane: HTMLElement;
  private readonly body: HTMLElement;
  private readonly curves: HTMLElement;
  private readonly plots = new Map<string, Chart>();
  private lit: number | null = null;
  /** A click far down the page may have asked for an enlarged panel that would open out of sight. */
  private clicked = false;
  private isPrinting = false;

  constructor(
    private readonly link: Link,
    focusControls: HTMLElement,
  ) {
    for (const type of PRINTING) window.addEventListener(type, this.onPrint);
    this.focus = this.panel(false);
    this.pane = h("div", { class: "pdw-focus" }, focusControls, this.focus.element, this.overTime);
    this.body = h("div", { class: "pdw-body" }, this.pane, this.panels);
    this.curves = h("div", { class: "pdw-curves", hidden: true }, this.label, this.body);
    this.element = h(
      "div",
      { id: uniqueId(), class: "pdw-stage" },
      this.inks,
      this.legend,
      this.curves,
      this.others,
    );
  }

  async draw(picture: Picture, isStale: () => boolean): Promise<void> {
    const { grid, config, inks } = picture;
    const { id } = this.element;
    const rules = Object.entries(inks).flatMap(([name, colour]) =>
      ["fill", "stroke"].map((paint) => `#${id} [${paint}="${colour}"] { ${paint}: var(--pdw-${name}); }`),
    );
    setText(this.inks, [...rules, `#${id} { font-family: ${config.font}; }`].join("\n"));
    this.showLegend(grid?.legend ?? []);
    set(this.curves, { hidden: !grid });
    await this.drawPlots(picture);
    if (grid) await this.drawGrid(grid, picture, isStale);
    else this.cells.clear();
    if (this.clicked && grid?.focus && !isStale()) {
      this.clicked = false;
      this.pane.scrollIntoView({ block: "nearest" });
    }
  }

  /** The places of the grid's panels that are on the screen. */
  inView(): number[] {
    return this.cells.views.filter((view) => view.inView).map(({ place }) => place);
  }

  close(): void {
    for (const type of PRINTING) window.removeEventListener(type, this.onPrint);
    this.cells.clear();
    for (const view of [this.focus, ...this.plots.values()]) view.close();
  }

  private async drawGrid(grid: Grid, picture: Picture, isStale: () => boolean): Promise<void> {
    const { config, places, provisional = 0 } = picture;
    set(this.pane, { hidden: !grid.focus });
    this.body.classList.toggle("pdw-beside", grid.beside);
    const titled = grid.focusHasTitle ? this.panels : this.curves;
    if (this.label.parentNode !== titled) titled.prepend(this.label);
    const views = places?.length ? this.cells.at(places, grid) : this.cells.arrange(grid, provisional > 0);
    const jobs = grid.panels.flatMap((panel, at) => {
      const view = views[at];
      return view ? [{ panel, view, isProvisional: at >= grid.panels.length - provisional }] : [];
    });
    if (grid.focus) jobs.unshift({ panel: grid.focus, view: this.focus, isProvisional: false });
    // Measured together, because each measurement after a drawing would lay the page out again.
    const widths = new Map(
      jobs.map(({ view }) => [view, view.element.clientWidth || grid.width / grid.columns]),
    );
    setText(this.label, grid.label);
    let [turn, hasRested] = [performance.now(), false];
    while (jobs.length) {
      const next = jobs.findIndex(({ view }) => view.inView);
      const mustRest = next < 0 && !hasRested;
      if (!this.isPrinting && (mustRest || performance.now() - turn > (next < 0 ? UNSEEN_TURN : TURN))) {
        if (isStale()) return;
        await this.pause(mustRest ? REST : 0);
        if (isStale()) return;
        [turn, hasRested] = [performance.now(), hasRested || mustRest];
        continue;
      }
      for (const { panel, view, isProvisional } of jobs.splice(Math.max(next, 0), 1)) {
        await view.draw(panel, config, widths.get(view) as number, isProvisional);
      }
    }
  }

  private pause(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
      setTimeout(resolve, milliseconds);
    });
  }

  /** What is still to be drawn goes on at once and without a pause, so that it is on the printed page. */
  private readonly onPrint = ({ type }: Event): void => {
    this.isPrinting = type === "beforeprint";
    this.wake();
  };

  private async drawPlots({ plots, config, grid }: Picture): Promise<void> {
    for (const [name, chart] of this.plots) {
      if (plots.some((plot) => plot.name === name)) continue;
      chart.close();
      chart.element.remove();
      this.plots.delete(name);
    }
    for (const plot of plots) {
      const chart = this.plots.get(plot.name) ?? this.plot(plot, grid ? this.overTime : this.others);
      await chart.draw(plot, { config });
    }
  }

  private plot({ name, label, tables }: Picture["plots"][number], parent: HTMLElement): Chart {
    const chart = new Chart(({ datum }) => {
      if (datum?.pick !== undefined) this.pick(name, datum.pick);
    });
    set(chart.element, { role: "figure", "aria-label": label, "data-plot": name });
    set(chart.element, { "data-picks": Object.values(tables).some((table) => "pick" in table) });
    parent.append(chart.element);
    this.plots.set(name, chart);
    return chart;
  }

  private pick(what: string, at: number): void {
    this.clicked = !["ale", "reference", "point"].includes(what);
    this.link.send({ type: "pick", what, at });
  }

  private panel(isInGrid: boolean): PanelView {
    const own: PanelView = new PanelView({
      enlarge: isInGrid ? () => this.pick("panel", own.place) : undefined,
      pick: (what, picked) => this.pick(what, picked),
      offerAle: () => this.pick("ale", 0),
      brush: (rows) => this.link.send({ type: "brush", rows }),
      hover: (row) => {
        if (row === this.lit) return;
        for (const view of [this.focus, ...this.cells.views]) view.light(view.inView ? row : null);
        this.lit = row;
      },
    });
    return own;
  }

  private readonly showLegend = whenChanged((legend: Series[]) => {
    this.legend.hidden = !legend.length;
    this.legend.replaceChildren(...legend.map(legendEntry));
  });
}
