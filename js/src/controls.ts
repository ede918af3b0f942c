// One native, labelled element for each kind of control.
import { button, h, set, setText, uniqueId, whenChanged } from "./dom";
import type { Control, Option, Track } from "./wire";

export type Answer = (value: unknown, dragging?: boolean) => void;
type Of<Kind extends Control["kind"]> = Extract<Control, { kind: Kind }>;

export interface Widget<Described = Control> {
  element: HTMLElement;
  update(control: Described): void;
}

export function labelled(
  label: string,
  input: HTMLElement,
  bare = false,
  ...rest: HTMLElement[]
): HTMLElement {
  set(input, bare ? { "aria-label": label, title: label } : { id: uniqueId() });
  const name = bare ? [] : [h("label", { for: input.id }, label)];
  return h("span", { class: "pdw-control" }, ...name, input, ...rest);
}

function toggle({ label }: Of<"toggle">, answer: Answer): Widget<Of<"toggle">> {
  const reason = h("span", { class: "pdw-reason" });
  const input = h("input", { type: "checkbox" });
  input.addEventListener("change", () => answer(input.checked));
  const element = h("span", { class: "pdw-control" }, h("label", {}, input, label), reason);
  return {
    element,
    update({ value, whyNot, lacks }) {
      input.checked = value;
      input.disabled = Boolean(whyNot);
      set(element, { title: whyNot });
      set(input, { title: whyNot });
      setText(reason, lacks ? `(need ${lacks})` : "");
    },
  };
}

function number({ label, bare }: Of<"number">, answer: Answer): Widget<Of<"number">> {
  const input = h("input", { type: "number", required: true });
  const commit = (): unknown => input.reportValidity() && answer(input.valueAsNumber);
  input.addEventListener("change", commit);
  // Inside a cell, JupyterLab cancels the change that Enter would make.
  input.addEventListener("keydown", ({ key }) => key === "Enter" && commit());
  // Set only on a change, so that a progress report does not undo what is being typed.
  const show = whenChanged((value: number) => {
    input.valueAsNumber = value;
  });
  return {
    element: labelled(label, input, bare),
    update({ value, min, max, step }) {
      set(input, { min, max, step });
      show(value);
    },
  };
}

/** A range input that reports each position, and whether the pointer still holds it. */
function thumb(onMove: (dragging: boolean) => void): [HTMLInputElement, (track: Track, at: number) => void] {
  const input = h("input", { type: "range" });
  let held = false;
  let moved = false;
  input.addEventListener("pointerdown", () => {
    [held, moved] = [true, false];
  });
  input.addEventListener("input", () => {
    moved = true;
    onMove(held);
  });
  for (const end of ["pointerup", "pointercancel", "blur"]) {
    input.addEventListener(end, () => {
      if (held && moved) onMove(false);
      held = false;
    });
  }
  function place({ min, max, step }: Track, at: number): void {
    if (held) return;
    set(input, { min, max, step });
    input.valueAsNumber = at;
  }
  return [input, place];
}

function slider({ label }: Of<"slider">, answer: Answer): Widget<Of<"slider">> {
  const readout = h("span", { class: "pdw-readout", "aria-hidden": "true" });
  let showsValue = true;
  const [input, place] = thumb((dragging) => {
    if (showsValue) setText(readout, input.value);
    answer(input.valueAsNumber, dragging);
  });
  return {
    element: labelled(label, input, false, readout),
    update(control) {
      place(control, control.value);
      showsValue = !Number.isNaN(Number(control.text));
      set(input, { "aria-valuetext": showsValue ? null : control.text });
      setText(readout, control.text);
    },
  };
}

function range({ label }: Of<"range">, answer: Answer): Widget<Of<"range">> {
  const moving = (isLow: boolean) => (dragging: boolean) => {
    const step = Number(low.step);
    if (isLow) low.valueAsNumber = Math.min(low.valueAsNumber, high.valueAsNumber - step);
    else high.valueAsNumber = Math.max(high.valueAsNumber, low.valueAsNumber + step);
    answer([low.valueAsNumber, high.valueAsNumber], dragging);
  };
  const [low, placeLow] = thumb(moving(true));
  const [high, placeHigh] = thumb(moving(false));
  set(low, { "aria-label": `${label} minimum` });
  set(high, { "aria-label": `${label} maximum` });
  const reset = button("Reset", () => answer(null), { "aria-label": `Reset ${label}` });
  const track = h("span", { class: "pdw-range" }, low, high);
  return {
    element: h("span", { class: "pdw-control", role: "group", "aria-label": label }, label, track, reset),
    update(control) {
      placeLow(control, control.value[0]);
      placeHigh(control, control.value[1]);
      reset.disabled = !control.isSet;
    },
  };
}

function select({ label, bare }: Of<"select">, answer: Answer): Widget<Of<"select">> {
  const input = h("select");
  input.addEventListener("change", () => answer(input.selectedIndex));
  const fill = whenChanged((options: Option[]) =>
    input.replaceChildren(
      ...options.map(({ text, whyNot }) =>
        h("option", { disabled: Boolean(whyNot), title: whyNot }, whyNot ? `${text}: ${whyNot}` : text),
      ),
    ),
  );
  return {
    element: labelled(label, input, bare),
    update({ options, value }) {
      fill(options);
      input.selectedIndex = value;
    },
  };
}

function checks({ label }: { label: string }, answer: Answer): Widget<Of<"checks" | "picker">> {
  const element = h("span", { class: "pdw-checks", role: "group", "aria-label": label });
  let chosen: number[] = [];
  let inputs: HTMLInputElement[] = [];
  const fill = whenChanged((options: Option[]) => {
    inputs = [];
    const boxes = options.map(({ text, whyNot }, at) => {
      const input = h("input", { type: "checkbox", disabled: Boolean(whyNot) });
      input.addEventListener("change", () => {
        chosen = input.checked ? [...chosen, at] : chosen.filter((other) => other !== at);
        answer(chosen);
      });
      inputs.push(input);
      return h("label", { title: whyNot ?? text }, input, h("span", {}, text));
    });
    element.replaceChildren(...boxes);
  });
  return {
    element,
    update({ options, value }) {
      fill(options);
      chosen = value;
      inputs.forEach((input, at) => {
        input.checked = value.includes(at);
      });
    },
  };
}

function picker(control: Of<"picker">, answer: Answer): Widget<Of<"picker">> {
  const list = checks(control, answer);
  const search = h("input", { type: "search", "aria-label": "Search features", placeholder: "Search" });
  search.addEventListener("input", () => {
    for (const label of list.element.querySelectorAll("label")) {
      label.hidden = !label.textContent?.toLowerCase().includes(search.value.trim().toLowerCase());
    }
  });
  return { element: h("div", { class: "pdw-picker" }, search, list.element), update: list.update };
}

function press({ label }: Of<"button">, answer: Answer): Widget<Of<"button">> {
  return { element: button(label, () => answer(null)), update() {} };
}

const MAKERS = { toggle, number, slider, range, select, checks, picker, button: press };

export function make(control: Control, answer: Answer): Widget {
  return (MAKERS[control.kind] as (control: Control, answer: Answer) => Widget)(control, answer);
}
