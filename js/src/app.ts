// Wires the parts of one view together.
import { warmUp } from "./chart";
import { h, set, setText } from "./dom";
import { Exports } from "./exports";
import { Link } from "./link";
import { Stage } from "./stage";
import { Status } from "./status";
import { css } from "./styles";
import { Toolbar } from "./toolbar";
import type { Transport, Update } from "./transport";
import { decode, type Encoded, type Frame } from "./wire";

export { Kernel } from "./kernel";

/** Milliseconds without an answer after which the user is told. */
const SILENCE = 2500;
const RESIZE_PAUSE = 120;

export function mount(transport: Transport, el: HTMLElement): () => void {
  const link: Link = new Link(transport, onSend, () => stage.inView());
  const exports = new Exports(link);
  const toolbar = new Toolbar(link, exports.element);
  const status = new Status(link, toolbar.places.notes);
  const stage = new Stage(link, toolbar.places.focus);
  toolbar.top.after(status.line);
  const root = h("div", { class: "pdw", "data-state": "busy" });
  // JupyterLab takes a key as a notebook command, unless the very element with the focus declines.
  root.addEventListener("focusin", ({ target }) => {
    set(target as Element, { "data-lm-suppress-shortcuts": "true" });
  });
  const saving = status.line.appendChild(h("span", { class: "pdw-saving" }));
  const parts = [toolbar.element, status.error, stage.element, status.notes];
  // The tooltip lies outside the widget, which a host may put in a shadow root.
  const outside = document.head.appendChild(h("style", {}, css));
  el.classList.add("pdw-host");
  el.append(h("style", {}, css), root);

  let [drawing, outdated, closed, unanswered] = [false, false, false, false];
  let silence: ReturnType<typeof setTimeout> | undefined;
  let resizing: ReturnType<typeof setTimeout> | undefined;
  let frame: Frame | undefined;
  let encoded: Encoded | undefined;
  let width = 0;
  let unmeasured = true;
  let failure: string | null = null;

  function onSend(): void {
    silence ??= setTimeout(() => {
      unanswered = true;
      showFrame();
    }, SILENCE);
    showState();
  }

  function showState(): void {
    const answered = frame?.answered ?? 0;
    const waiting = answered < (unanswered ? link.asked : link.latest);
    if (!waiting) {
      clearTimeout(silence);
      silence = undefined;
      unanswered &&= answered < link.latest;
    }
    // A picture for another width is about to be replaced.
    const busy = unmeasured || waiting || drawing || (frame?.busy ?? true);
    set(root, { "data-state": busy ? "busy" : "ready" });
  }

  function showFrame(): void {
    showState();
    if (!frame) return;
    toolbar.update(frame);
    exports.update(frame);
    const isIgnored = unanswered && frame.answered < link.asked;
    status.update({ ...frame, error: frame.error ?? failure }, isIgnored);
  }

  /** Pictures that arrive during a drawing are skipped, but for the last. */
  async function draw(): Promise<void> {
    outdated = true;
    stage.wake();
    if (drawing) return;
    [drawing, failure] = [true, null];
    showState();
    try {
      while (outdated && !closed) {
        outdated = false;
        if (encoded) await stage.draw(decode(encoded), () => outdated || closed);
      }
    } catch (error) {
      failure = `The chart could not be drawn: ${error}`;
    }
    drawing = false;
    if (closed) stage.close();
    else showFrame();
  }

  function measure(): void {
    unmeasured = false;
    if (root.clientWidth && root.clientWidth !== width) {
      width = root.clientWidth;
      link.send({ type: "width", width });
      if (!encoded) warmUp();
      draw();
    }
    showState();
  }

  const sizes = new ResizeObserver(() => {
    unmeasured ||= root.clientWidth !== width;
    showState();
    clearTimeout(resizing);
    resizing = setTimeout(measure, width ? RESIZE_PAUSE : 0);
  });

  function hear(update: Update): void {
    if (update.frame) link.hear(update.frame.answered);
    // Until then nothing is shown, so that a notebook reopened without its kernel has only its preview.
    if (update.frame && !frame) root.append(...parts);
    frame = update.frame ?? frame;
    encoded = update.picture ?? encoded;
    if (update.saving !== undefined) setText(saving, update.saving);
    if (update.picture) draw();
    if (update.frame) showFrame();
  }

  sizes.observe(root);
  const leave = transport.open(el, hear);

  return () => {
    closed = true;
    leave();
    for (const timer of [silence, resizing]) clearTimeout(timer);
    sizes.disconnect();
    link.close();
    stage.close();
    outside.remove();
    el.replaceChildren();
  };
}
