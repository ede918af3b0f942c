// The Export drawer. The kernel makes each file; the browser only hands it to the user.
import { labelled } from "./controls";
import { button, h, setText, uniqueId, whenChanged } from "./dom";
import type { Link } from "./link";
import { type Binary, bytes, type Frame } from "./wire";

export class Exports {
  readonly element: HTMLElement;
  private readonly theme = h(
    "select",
    {},
    h("option", { value: "notebook" }, "Notebook"),
    h("option", { value: "manuscript" }, "Manuscript"),
  );
  private readonly width = h("input", {
    type: "number",
    min: 40,
    max: 2000,
    step: "any",
    placeholder: "auto",
  });
  private readonly resolution = h("input", {
    type: "number",
    min: 10,
    max: 2400,
    value: 300,
    required: true,
  });
  private readonly formats = h("span", { class: "pdw-control" });
  private readonly outcome = h("span", { class: "pdw-muted", role: "status" });
  private readonly text = h("pre", { hidden: true });
  private readonly copyCaption = button("Copy caption", () => this.copy(this.frame?.caption));
  private frame: Frame | undefined;
  private order: { ticket: string; ending: string } | undefined;

  constructor(private readonly link: Link) {
    this.element = h(
      "div",
      { class: "pdw-row" },
      labelled("Theme", this.theme),
      labelled("Width (mm)", this.width),
      labelled("Resolution (dpi)", this.resolution),
      this.formats,
      h(
        "span",
        { class: "pdw-control" },
        button("Copy code", () => this.copy(this.frame?.code)),
        this.copyCaption,
      ),
      this.outcome,
      this.text,
    );
  }

  update(frame: Frame): void {
    this.frame = frame;
    this.copyCaption.hidden = !frame.caption;
    this.offer(frame.formats);
  }

  /** Every view of the widget hears the reply, and only the one that asked takes it. */
  receive(ticket: string, content: Binary | undefined): void {
    if (ticket !== this.order?.ticket) return;
    const name = `figure${this.order.ending}`;
    setText(this.outcome, content ? `Downloaded ${name}` : "");
    if (!content) return;
    const url = URL.createObjectURL(new Blob([bytes(content)]));
    h("a", { href: url, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  }

  private readonly offer = whenChanged((formats: Frame["formats"]) =>
    this.formats.replaceChildren(
      ...Object.entries(formats).map(([end, name]) => button(name, () => this.ask(end))),
    ),
  );

  private ask(ending: string): void {
    if (!this.width.reportValidity() || !this.resolution.reportValidity()) return;
    this.order = { ticket: uniqueId(), ending };
    const width = this.width.value ? `${this.width.valueAsNumber}mm` : null;
    const resolution = this.resolution.valueAsNumber;
    this.link.send({ type: "export", ...this.order, theme: this.theme.value, width, resolution });
    setText(this.outcome, "Preparing…");
  }

  private async copy(text: string | null | undefined): Promise<void> {
    setText(this.text, text ?? "");
    this.text.hidden = false;
    try {
      await navigator.clipboard.writeText(text ?? "");
      setText(this.outcome, "Copied");
    } catch {
      setText(this.outcome, "This page may not use the clipboard. Copy the text below.");
    }
  }
}
