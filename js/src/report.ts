// A report's own script: it gives each section a view, and a transport that answers from the stored stops.
import { h, save, setText } from "./dom";
import { importPacked, unzip } from "./packed";
import { nearest, pictureOf, printedZoom, type Report, reflowed, type Stop } from "./stored";
import type { Transport, Update } from "./transport";
import type { Message } from "./wire";

const FEWEST_TO_SEARCH = 5;

function packed(name: string): Uint8Array {
  const text = atob(document.getElementById(`packed-${name}`)?.textContent ?? "");
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

class Section implements Transport {
  private readonly wishes: Record<string, number>;
  private readonly found = h("span", { role: "status" });
  private listener: (update: Update) => void = () => {};
  private stop: Stop;
  /** The features of the panels that the search leaves. */
  private shown: number[];
  private focus: number | null = null;
  private search = "";
  private width = 0;
  private answered = 0;

  constructor(
    readonly element: HTMLElement,
    private readonly stops: Stop[],
  ) {
    this.stop = stops[0] as Stop;
    this.wishes = { ...this.stop.answers };
    this.shown = this.stop.features;
  }

  open(view: HTMLElement, listener: (update: Update) => void): () => void {
    this.listener = listener;
    const { grid } = pictureOf(report, this.stop, 0, null);
    if (grid && grid.panels.length >= FEWEST_TO_SEARCH) view.before(this.searchBox());
    this.show();
    return () => {};
  }

  send(message: Message & { number: number }): void {
    this.answered = message.number;
    if (message.type === "width") this.width = message.width;
    if (message.type === "control" && message.id === report.close.id) this.focus = null;
    else if (message.type === "control") this.wishes[message.id] = Number(message.value);
    if (message.type === "pick") this.pick(message.what, message.at);
    this.show();
  }

  download(): Promise<File> {
    return Promise.reject(new Error("A report's tables are under its charts."));
  }

  private enlarge(feature: number | undefined, from: Section): void {
    if (feature === undefined || !this.stop.features.includes(feature)) return;
    this.focus = feature;
    if (from === this) return;
    this.show();
    this.element.scrollIntoView();
  }

  /** Only the strongest pairs have a surface. Any other click would need the model. */
  private pick(what: string, at: number): void {
    if (what === "pair" && this.stops.some(({ answers }) => answers.pair === at)) this.wishes.pair = at;
    if (what === "panel" || what === "importance") sections.get("curves")?.enlarge(this.shown[at], this);
  }

  private searchBox(): HTMLElement {
    const name = `Search ${this.element.id}`;
    const input = h("input", { type: "search", "aria-label": name, placeholder: "Search features" });
    input.addEventListener("input", () => {
      this.search = input.value.trim().toLowerCase();
      this.show();
    });
    return h("p", { class: "search" }, input, this.found);
  }

  private show(): void {
    this.stop = nearest(this.stops, this.wishes);
    const { controls, notes, hint, texts } = this.stop;
    this.element.querySelectorAll<HTMLElement>(".text").forEach((text, at) => {
      text.hidden = !texts.includes(at);
    });
    const idle = { busy: false, progress: null, stopped: false, error: null, caption: null, code: "" };
    const frame = { ...idle, controls: [...controls, report.close], notes, hint, formats: {} };
    const picture = this.width ? { json: this.picture(), buffer } : undefined;
    this.listener({ frame: { ...frame, answered: this.answered }, picture });
  }

  private picture(): string {
    const picture = pictureOf(report, this.stop, this.width, this.focus);
    const [{ grid }, { features }] = [picture, this.stop];
    if (!grid) return JSON.stringify(picture);
    const matches = grid.panels.map(({ title }) => title.toLowerCase().includes(this.search));
    this.shown = features.filter((_, at) => matches[at]);
    const [count, total] = [new Set(this.shown).size, new Set(features).size];
    setText(this.found, this.search ? `${count} of ${total} features` : "");

    const inPairs = features.length > total;
    const fitted = reflowed(grid, this.width, inPairs);
    this.element.style.setProperty("--printed-zoom", String(printedZoom(fitted, inPairs)));
    fitted.panels = grid.panels.filter((_, at) => matches[at]);
    // A panel must not offer to add ALE or to move its reference, which need the model.
    for (const panel of [...fitted.panels, fitted.focus]) {
      if (panel) Object.assign(panel, { hasAle: true, points: undefined });
    }
    return JSON.stringify({ ...picture, grid: fitted });
  }
}

const [app, text, buffer] = await Promise.all([
  importPacked(packed("app")),
  unzip(packed("data")),
  unzip(packed("numbers")),
]);
const report: Report = JSON.parse(new TextDecoder().decode(text));
const sections = new Map<string, Section>();

for (const [name, stops] of Object.entries(report.sections)) {
  const section = new Section(document.getElementById(name) as HTMLElement, stops);
  sections.set(name, section);
  app.mount(section, section.element.querySelector(".view") as HTMLElement);
}
for (const button of document.querySelectorAll<HTMLElement>("button[data-name]")) {
  const { name = "", value } = button.dataset;
  button.addEventListener("click", () => save(new File([report.values[Number(value)] as string], name)));
}
