// Keeps the controls that the kernel describes, each in its place. Rare ones fold into drawers.
import { make, type Widget } from "./controls";
import { arrange, button, h, set, uniqueId } from "./dom";
import type { Link } from "./link";
import type { Control, Frame, Place } from "./wire";

/** The holder keeps a bare control on the same line as this one. */
type Held = Widget & { holder: HTMLElement };

const row = (): HTMLElement => h("div", { class: "pdw-row" });

export class Toolbar {
  readonly places: Record<Place | "picker", HTMLElement> = {
    main: row(),
    draw: row(),
    more: row(),
    picker: row(),
    focus: row(),
    notes: row(),
  };
  readonly element: HTMLElement;
  /** The rows of controls, without the drawers that open under them. */
  readonly top: HTMLElement;
  private readonly openers = new Map<HTMLElement, HTMLButtonElement>();
  private readonly widgets = new Map<string, Held>();
  /** For each control, the message that the kernel must answer before its word on the value counts. */
  private readonly awaited = new Map<string, number>();

  constructor(
    private readonly link: Link,
    exports: HTMLElement,
  ) {
    const { main, draw, more, picker } = this.places;
    this.drawer("Pick features", picker);
    const menus = h("div", { class: "pdw-menus" }, this.drawer("More", more), this.drawer("Export", exports));
    const rows = h("div", { class: "pdw-rows" }, main, draw);
    this.top = h("div", { class: "pdw-top" }, rows, menus);
    this.element = h("div", { class: "pdw-toolbar" }, this.top, picker, more, exports);
  }

  update({ controls, answered }: Frame): void {
    const placed = new Map(Object.values(this.places).map((place) => [place, [] as HTMLElement[]]));
    for (const [at, control] of controls.entries()) {
      const widget = this.widget(control);
      if (answered >= (this.awaited.get(control.id) ?? 0)) widget.update(control);
      if (control.bare) continue;
      const next = controls[at + 1];
      arrange(widget.holder, [widget.element, ...(next?.bare ? [this.widget(next).element] : [])]);
      const place = this.places[control.kind === "picker" ? "picker" : control.place];
      placed.get(place)?.push(widget.holder);
      const opener = control.kind === "picker" && this.openers.get(place);
      if (opener) placed.get(this.places[control.place])?.push(opener);
    }
    for (const [place, elements] of placed) {
      arrange(place, elements);
      const opener = this.openers.get(place);
      if (opener) opener.hidden = !elements.length;
    }
  }

  private widget(control: Control): Held {
    const { id, kind } = control;
    const widget = this.widgets.get(id) ?? {
      holder: h("div", { class: `pdw-holder pdw-holds-${kind}` }),
      ...make(control, (value, dragging = false) => {
        this.awaited.set(id, this.link.send({ type: "control", id, value, dragging }));
      }),
    };
    this.widgets.set(id, widget);
    return widget;
  }

  private drawer(name: string, content: HTMLElement): HTMLButtonElement {
    content.classList.add("pdw-drawer");
    set(content, { id: uniqueId(), hidden: true });
    const opener = button(name, () => this.open(content.hidden ? content : null), {
      class: "pdw-opener",
      "aria-expanded": "false",
      "aria-controls": content.id,
    });
    content.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.open(null);
      opener.focus();
    });
    this.openers.set(content, opener);
    return opener;
  }

  private open(wanted: HTMLElement | null): void {
    for (const [content, opener] of this.openers) {
      content.hidden = content !== wanted;
      set(opener, { "aria-expanded": String(content === wanted) });
    }
    wanted?.querySelector<HTMLElement>("input:enabled, select")?.focus({ preventScroll: true });
  }
}
