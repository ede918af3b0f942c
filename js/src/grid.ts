// The grid's panels: which there are, in what order, and which are on the screen.
import { arrange, h, set } from "./dom";
import type { PanelView } from "./panel";
import type { Grid } from "./wire";

const MOST_BLANKS = 48;

export class PanelGrid {
  readonly element = h("div", { class: "pdw-grid" });
  /** By title, in the picture's order. */
  private byKey = new Map<string, PanelView>();
  private onPage: PanelView[] = [];
  private blanks: HTMLElement[] = [];
  private wasProvisional = false;
  /** The exact ranking may differ from the provisional one. Its order waits until the pointer has left. */
  private isHeld = false;
  private readonly screen: IntersectionObserver;

  constructor(
    private readonly make: () => PanelView,
    onScrolledIn: () => void,
  ) {
    this.screen = new IntersectionObserver((entries) => {
      const byElement = new Map<Element, PanelView>(this.views.map((view) => [view.element, view]));
      for (const { target, isIntersecting } of entries) {
        const view = byElement.get(target);
        if (view) view.inView = isIntersecting;
      }
      if (entries.some(({ isIntersecting }) => isIntersecting)) onScrolledIn();
    });
    this.element.addEventListener("pointerleave", () => {
      this.isHeld = false;
      this.place(this.views);
    });
  }

  get views(): PanelView[] {
    return [...this.byKey.values()];
  }

  /** A view for each of the grid's panels. A feature keeps its own, which then need not be built again. */
  arrange(grid: Grid, isProvisional: boolean): PanelView[] {
    set(this.element, {
      style: `grid-template-columns: repeat(${grid.columns}, minmax(0, 1fr)); max-width: ${Math.ceil(grid.width) + 30}px`,
    });
    const before = this.byKey;
    this.byKey = new Map();
    grid.panels.forEach((panel, place) => {
      let key = `${panel.title}\n`;
      while (this.byKey.has(key)) key += "\n";
      const view = before.get(key) ?? this.make();
      if (!before.delete(key)) this.screen.observe(view.element);
      this.byKey.set(key, view);
      view.place = place;
      view.reserve(panel);
      set(view.element, {
        style: `grid-column: span ${panel.span}`,
        "aria-current": panel.title === grid.focus?.title && "true",
      });
    });
    this.drop(before);
    this.blanks = Array.from({ length: Math.min(grid.pending, MOST_BLANKS) }, () =>
      h("div", { class: "pdw-blank" }),
    );
    this.isHeld ||= this.wasProvisional && this.element.matches(":hover");
    this.wasProvisional = isProvisional;
    const { views } = this;
    this.place(this.isHeld ? inOldPlaces(views, this.onPage) : views);
    return views;
  }

  /** The views for a patch. A page that has missed the whole grid has none. */
  at(places: number[], { panels }: Grid): (PanelView | undefined)[] {
    const entries = [...this.byKey];
    return panels.map(({ title }, at) => {
      const [key, view] = entries[places[at] as number] ?? [];
      return key?.startsWith(`${title}\n`) ? view : undefined;
    });
  }

  clear(): void {
    this.drop(this.byKey);
    [this.byKey, this.blanks, this.isHeld, this.wasProvisional] = [new Map(), [], false, false];
    this.place([]);
  }

  private drop(gone: Map<string, PanelView>): void {
    for (const view of gone.values()) {
      this.screen.unobserve(view.element);
      view.close();
    }
  }

  private place(views: PanelView[]): void {
    this.onPage = views;
    arrange(this.element, [...views.map(({ element }) => element), ...this.blanks]);
  }
}

/** Those that stay keep their places, and new ones take the places that are free. */
function inOldPlaces<Item>(items: Item[], old: Item[]): Item[] {
  const newcomers = items.filter((item) => !old.includes(item));
  return [...old.flatMap((item) => (items.includes(item) ? [item] : newcomers.splice(0, 1))), ...newcomers];
}
