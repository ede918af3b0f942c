// Wires the parts of one view together.
import { h, set, setText } from "./dom";
import { Exports } from "./exports";
import { Link } from "./link";
import { Stage } from "./stage";
import { Status } from "./status";
import { css } from "./styles";
import { Toolbar } from "./toolbar";
import { decode, type Frame, type Model } from "./wire";

/** Milliseconds without an answer after which the user is told. */
const SILENCE = 2500;
const RESIZE_PAUSE = 120;

export function mount(model: Model, el: HTMLElement): () => void {
  const link = new Link(model, onSend);
  const exports = new Exports(link);
  const toolbar = new Toolbar(link, exports.element);
  const status = new Status(link, toolbar.places.notes);
  const stage = new Stage(link, toolbar.places.focus);
  const root = h("div", { class: "pdw", "data-state": "busy" });
  // JupyterLab takes a key as a notebook command, unless the very element with the focus declines.
  root.addEventListener("focusin", ({ target }) => {
    set(target as Element, { "data-lm-suppress-shortcuts": "true" });
  });
  root.append(toolbar.element, status.error, stage.element, status.notes, status.line);
  // The tooltip and the still picture lie outside the widget, which a host may put in a shadow root.
  const outside = document.head.appendChild(h("style"));
  el.classList.add("pdw-host");
  el.append(h("style", {}, css), root);

  let [drawing, outdated, drawn, closed, unanswered] = [false, false, false, false, false];
  let silence: ReturnType<typeof setTimeout> | undefined;
  let resizing: ReturnType<typeof setTimeout> | undefined;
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
    const frame = model.get("_frame");
    const answered = frame.answered ?? 0;
    const waiting = answered < (unanswered ? link.asked : link.latest);
    if (!waiting) {
      clearTimeout(silence);
      silence = undefined;
      unanswered &&= answered < link.latest;
    }
    const still = `.${frame.still}`;
    const hidden = drawn ? `${still}, .jp-OutputArea-child:has(${still}) { display: none !important; }` : "";
    setText(outside, css + hidden);
    // A picture for another width is about to be replaced.
    const busy = unmeasured || waiting || drawing || (frame.busy ?? true);
    set(root, { "data-state": busy ? "busy" : "ready" });
  }

  function showFrame(): void {
    const frame = model.get("_frame");
    showState();
    if (!frame.controls) return;
    toolbar.update(frame as Frame);
    exports.update(frame as Frame);
    const isIgnored = unanswered && frame.answered < link.asked;
    status.update({ ...(frame as Frame), error: frame.error ?? failure }, isIgnored);
  }

  /** Pictures that arrive during a drawing are skipped, but for the last. */
  async function draw(): Promise<void> {
    outdated = true;
    if (drawing) return;
    [drawing, failure] = [true, null];
    showState();
    try {
      while (outdated && !closed) {
        outdated = false;
        const picture = decode(model.get("_picture"));
        if (picture) await stage.draw(picture, () => outdated || closed);
        drawn ||= Boolean(picture);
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
  const onReply = (reply: { type: string; ticket: string }, buffers: DataView[]): void => {
    if (reply.type === "file") exports.receive(reply.ticket, buffers[0]);
  };
  model.on("change:_picture", draw);
  model.on("change:_frame", showFrame);
  model.on("msg:custom", onReply);
  sizes.observe(root);
  draw();
  showFrame();

  return () => {
    closed = true;
    model.off("change:_picture", draw);
    model.off("change:_frame", showFrame);
    model.off("msg:custom", onReply);
    for (const timer of [silence, resizing]) clearTimeout(timer);
    sizes.disconnect();
    link.close();
    stage.close();
    outside.remove();
    el.replaceChildren();
  };
}
