// Draws a picture: the grid, the enlarged panel and any other charts.
import { Chart } from "./chart";
import { arrange, h, set, setText, uniqueId, whenChanged } from "./dom";
import { legendEntry } from "./legend";
import type { Link } from "./link";
import { PanelView } from "./panel";
import type { Grid, Picture, Series } from "./wire";

/** Milliseconds of drawing after which the page gets a turn, and may bring a newer picture. */
const TURN = 120;

export class Stage {
  readonly element: HTMLElement;
  private readonly inks = h("style");
  private readonly legend = h("ul", { class: "pdw-legend", "aria-label": "Legend" });
  private readonly label = h("div", { class: "pdw-y-title" });
  private readonly cells = h("div", { class: "pdw-grid" });
  private readonly overTime = h("div");
  private readonly others = h("div", { class: "pdw-plots" });
  private readonly focus: PanelView;
  private readonly pane: HTMLElement;
  private readonly body: HTMLElement;
  private readonly curves: HTMLElement;
  private readonly panels: PanelView[] = [];
  private readonly plots = new Map<string, Chart>();
  private lit: number | null = null;
  /** A click far down the page may have asked for an enlarged panel that would open out of sight. */
  private clicked = false;

  constructor(
    private readonly link: Link,
    focusControls: HTMLElement,
  ) {
    this.focus = this.panel();
    this.pane = h("div", { class: "pdw-focus" }, focusControls, this.focus.element, this.overTime);
    this.body = h("div", { class: "pdw-body" }, this.pane, this.cells);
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
    for (const gone of this.panels.splice(grid?.panels.length ?? 0)) gone.close();
    await this.drawPlots(picture);
    if (grid) await this.drawGrid(grid, config, isStale);
    else this.cells.replaceChildren();
    if (this.clicked && grid?.focus && !isStale()) {
      this.clicked = false;
      this.pane.scrollIntoView({ block: "nearest" });
    }
  }

  close(): void {
    for (const view of [this.focus, ...this.panels, ...this.plots.values()]) view.close();
  }

  private async drawGrid(grid: Grid, config: object, isStale: () => boolean): Promise<void> {
    setText(this.label, grid.label);
    set(this.pane, { hidden: !grid.focus });
    this.body.classList.toggle("pdw-beside", grid.beside);
    set(this.cells, {
      style: `grid-template-columns: repeat(${grid.columns}, minmax(0, 1fr)); max-width: ${Math.ceil(grid.width) + 30}px`,
    });
    const views = grid.panels.map(({ span, title }, at) => {
      this.panels[at] ??= this.panel(at);
      set(this.panels[at].element, {
        style: `grid-column: span ${span}`,
        "aria-current": title === grid.focus?.title && "true",
      });
      return this.panels[at];
    });
    const blanks = Array.from({ length: Math.min(grid.pending, 48) }, () => h("div", { class: "pdw-blank" }));
    arrange(this.cells, [...views.map(({ element }) => element), ...blanks]);

    const jobs = grid.panels.map((panel, at) => ({ panel, view: views[at] as PanelView }));
    if (grid.focus) jobs.unshift({ panel: grid.focus, view: this.focus });
    // Measured together, because each measurement after a drawing would lay the page out again.
    const widths = jobs.map(({ view }) => view.element.clientWidth || grid.width / grid.columns);
    let turn = performance.now();
    for (const [at, { panel, view }] of jobs.entries()) {
      await view.draw(panel, config, widths[at] as number);
      if (performance.now() - turn < TURN) continue;
      await new Promise((resolve) => setTimeout(resolve));
      if (isStale()) return;
      turn = performance.now();
    }
  }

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
    this.clicked = what !== "ale" && what !== "reference";
    this.link.send({ type: "pick", what, at });
  }

  private panel(at?: number): PanelView {
    return new PanelView({
      enlarge: at === undefined ? undefined : () => this.pick("panel", at),
      setReference: (point) => this.pick("reference", point),
      offerAle: () => this.pick("ale", 0),
      brush: (rows) => this.link.send({ type: "brush", rows }),
      hover: (row) => {
        if (row !== this.lit) for (const view of [this.focus, ...this.panels]) view.light(row);
        this.lit = row;
      },
    });
  }

  private readonly showLegend = whenChanged((legend: Series[]) => {
    this.legend.hidden = !legend.length;
    this.legend.replaceChildren(...legend.map(legendEntry));
  });
}
