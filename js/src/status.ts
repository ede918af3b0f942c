// Progress, errors and notes.
import { button, h, set, setText, whenChanged } from "./dom";
import type { Link } from "./link";
import type { Frame } from "./wire";

const SILENT = "Waiting for the kernel. If it has restarted, run this cell again.";

export class Status {
  private readonly words = h("span", { role: "status" });
  private readonly bar = h("progress", { "aria-label": "Progress", hidden: true });
  private readonly cancel = button("Cancel", () => this.link.send({ type: "cancel" }), { hidden: true });
  private readonly resume = button("Resume", () => this.link.send({ type: "resume" }), { hidden: true });
  private readonly list = h("div", { "aria-live": "polite" });
  private readonly hint = h("span", { class: "pdw-hint" });
  readonly error = h("p", { class: "pdw-error", role: "alert", hidden: true });
  readonly line = h(
    "div",
    { class: "pdw-status" },
    this.words,
    this.bar,
    this.cancel,
    this.resume,
    this.hint,
  );
  readonly notes: HTMLElement;

  constructor(
    private readonly link: Link,
    controls: HTMLElement,
  ) {
    this.notes = h("div", { class: "pdw-notes" }, this.list, controls);
  }

  update(frame: Frame, unanswered: boolean): void {
    const { progress, stopped, error, notes, hint } = frame;
    const busy = frame.busy && !frame.patched;
    const working = progress ? `${progress[0]}: ${progress[1]} of ${progress[2]}` : "Computing…";
    const state = stopped ? (busy ? "Stopping…" : "Stopped.") : busy ? working : "";
    setText(this.words, unanswered ? SILENT : state);
    this.line.classList.toggle("pdw-active", Boolean(this.words.textContent));
    setText(this.hint, hint);
    set(this.bar, { hidden: !progress, value: progress?.[1], max: progress?.[2] });
    this.cancel.hidden = !busy || stopped;
    this.resume.hidden = busy || !stopped;
    setText(this.error, error ?? "");
    this.error.hidden = !error;
    this.show(notes);
  }

  private readonly show = whenChanged((notes: string[]) =>
    this.list.replaceChildren(...notes.map((note) => h("p", {}, note))),
  );
}
