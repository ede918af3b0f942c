// The Export drawer. The other side makes each file; this only hands it to the user.
import { labelled } from "./controls";
import { button, h, save, setText, whenChanged } from "./dom";
import type { Link } from "./link";
import type { Frame } from "./wire";

/** Milliseconds for which a success is reported. */
const BRIEFLY = 4000;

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
  private preparing = 0;
  private fading: ReturnType<typeof setTimeout> | undefined;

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
    this.element.addEventListener("input", () => this.say(""));
  }

  update(frame: Frame): void {
    this.frame = frame;
    this.copyCaption.hidden = !frame.caption;
    this.offer(frame.formats);
    this.forget([frame.code, frame.caption]);
  }

  /** What was copied, saved or refused was of another view. */
  private readonly forget = whenChanged(() => {
    this.text.hidden = true;
    this.say("");
  });

  private readonly offer = whenChanged((formats: Frame["formats"]) =>
    this.formats.replaceChildren(
      ...Object.entries(formats).map(([end, name]) => button(name, () => this.ask(end))),
    ),
  );

  private async ask(ending: string): Promise<void> {
    if (!this.width.reportValidity() || !this.resolution.reportValidity()) return;
    const width = this.width.value ? `${this.width.valueAsNumber}mm` : null;
    const order = { ending, theme: this.theme.value, width, resolution: this.resolution.valueAsNumber };
    this.preparing++;
    this.text.hidden = true;
    this.say("");
    try {
      const file = await this.link.download(order).finally(() => this.preparing--);
      save(file);
      // One file's success does not hide another's failure.
      if (!this.outcome.matches(".pdw-error")) this.say(this.preparing ? "" : `Downloaded ${file.name}`);
    } catch (error) {
      this.say(`${this.frame?.formats[ending]}: ${(error as Error).message}`, true);
    }
  }

  private async copy(text: string | null | undefined): Promise<void> {
    setText(this.text, text ?? "");
    this.text.hidden = false;
    try {
      await navigator.clipboard.writeText(text ?? "");
      this.say("Copied");
    } catch {
      this.say("This page may not use the clipboard. Copy the text below.", true);
    }
  }

  private say(words: string, isFailure = false): void {
    clearTimeout(this.fading);
    setText(this.outcome, words || (this.preparing ? "Preparing…" : ""));
    this.outcome.className = isFailure ? "pdw-error" : "pdw-muted";
    if (words && !isFailure) this.fading = setTimeout(() => this.say(""), BRIEFLY);
  }
}
