// One Vega view. It is rebuilt only when its spec changes; otherwise its tables are swapped.
import { changeset, type Item, parse, View } from "vega";
import { compile } from "vega-lite";
import { Handler } from "vega-tooltip";
import { h } from "./dom";
import type { Column, Plot, Table } from "./wire";

export const PADDING = 4;

export interface Drawing {
  config: object;
  /** With the axis, for a panel. Any other chart has the size that its spec gives. */
  size?: { width: number; height: number };
  yDomain?: [number, number];
  hovered?: boolean;
}

const tooltips = new Handler({ id: "pdw-tooltip", disableDefaultStyle: true });

export class Chart {
  readonly element = h("div", { class: "pdw-chart" });
  view: View | undefined;
  private last: (Plot & Drawing) | undefined;
  private names = new Set<string>();
  private readonly rows = new Map<string, object[]>();

  constructor(private readonly onClick?: (item: Item) => void) {}

  async draw(plot: Plot, drawing: Drawing): Promise<void> {
    const last = this.last?.spec === plot.spec ? this.last : undefined;
    const holder = last ? undefined : h("div");
    const view = holder || !this.view ? this.build(plot.spec, drawing, holder) : this.view;
    for (const [name, table] of Object.entries(plot.tables)) {
      if (this.names.has(name)) this.fill(view, name, table, last?.tables[name], Boolean(drawing.size));
    }
    const { size, yDomain, hovered } = drawing;
    if (hovered !== undefined) view.signal("hovered", hovered);
    if (yDomain && String(yDomain) !== String(last?.yDomain)) view.signal("y_domain", yDomain);
    if (size && last && JSON.stringify(size) !== JSON.stringify(last.size)) {
      view.width(size.width).height(size.height).resize();
    }
    this.last = { ...plot, ...drawing };
    // Vega would only log an error, and leave a picture that is half drawn.
    const failures: unknown[] = [];
    Object.assign(view, { error: (error: unknown) => failures.push(error) });
    await view.runAsync();
    if (failures.length) {
      this.last = undefined;
      throw failures[0];
    }
    if (!holder) return;
    for (const element of holder.querySelectorAll("defs *, .role-axis-title text")) {
      element.setAttribute = setIfChanged;
    }
    // Swapped only now, so that the old picture stays until the new one is drawn.
    this.close();
    this.view = view;
    this.element.replaceChildren(holder);
  }

  /** A panel has its tooltips' targets only under the pointer, since they are most of its marks. */
  hover(hovered: boolean): void {
    this.view?.signal("hovered", hovered).runAsync();
    // A target that is removed no longer hears the pointer leave it.
    if (!hovered) hideTooltip();
  }

  close(): void {
    this.view?.finalize();
    hideTooltip();
  }

  /** Where only a panel's numbers have moved, its rows are kept, and with them their marks and elements. */
  private fill(view: View, name: string, table: Table, before: Table | undefined, isPanel: boolean): void {
    const moved = Object.entries(table).filter(([field, column]) => !same(column, before?.[field]));
    const rows = before && this.rows.get(name);
    if (rows && !moved.length) return;
    const areNumbers = moved.every(([, column]) => !Array.isArray(column) && column.length === rows?.length);
    if (rows && isPanel && areNumbers) {
      const changes = changeset();
      for (const [field, column] of moved) {
        for (const [at, row] of rows.entries()) changes.modify(row, field, cell(column, at));
      }
      view.change(name, changes);
      return;
    }
    this.rows.set(name, rowsOf(table));
    view.data(name, this.rows.get(name));
  }

  private build(text: string, { config, size }: Drawing, holder: HTMLElement | undefined): View {
    const fitted = size && { ...size, autosize: { type: "fit-x", contains: "padding" } };
    const { spec } = compile({ ...JSON.parse(text), ...fitted, config, padding: PADDING, background: null });
    this.names = new Set(spec.data?.map(({ name }) => name));
    const view = new View(parse(spec), { renderer: "svg", container: holder, hover: false });
    // Vega would name each view a document; the figure around it has the name that matters.
    for (const name of ["role", "aria-roledescription", "aria-label"]) holder?.removeAttribute(name);
    view.addEventListener("click", (_, item) => item && this.onClick?.(item));
    return view.tooltip(tooltips.call);
  }
}

let isWarm = false;

/** A page's first chart takes several times as long as the next. This one is drawn while the kernel works. */
export function warmUp(): void {
  if (isWarm) return;
  isWarm = true;
  const channel = (field: string) => ({ field, type: "quantitative" });
  const encoding = { x: channel("x"), y: channel("y"), color: { field: "x" }, tooltip: [channel("x")] };
  const layer = ["line", "rule", "point"].map((mark) => ({ mark, encoding, transform: [{ filter: "1" }] }));
  const plot = {
    spec: JSON.stringify({ data: { name: "a" }, layer }),
    tables: { a: { x: [0, 1], y: [0, 1] } },
  };
  const chart = new Chart();
  chart.draw(plot, { config: {} }).then(() => chart.close());
}

/** Vega writes clip paths and fonts again at each run, and the page would then lay the panel out again. */
function setIfChanged(this: Element, name: string, value: string): void {
  if (this.getAttribute(name) !== String(value)) Element.prototype.setAttribute.call(this, name, value);
}

function hideTooltip(): void {
  document.getElementById("pdw-tooltip")?.classList.remove("visible");
}

function cell(column: Column, at: number): unknown {
  return Number.isNaN(column[at]) ? null : column[at];
}

function rowsOf(table: Table): object[] {
  const columns = Object.entries(table);
  return Array.from({ length: columns[0]?.[1].length ?? 0 }, (_, at) => {
    const row: Record<string, unknown> = {};
    for (const [name, column] of columns) row[name] = cell(column, at);
    return row;
  });
}

function same(column: Column, other: Column | undefined): boolean {
  return other?.length === column.length && column.every((own, at) => Object.is(own, other[at]));
}
