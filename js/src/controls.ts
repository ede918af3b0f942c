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
  const input = h("input", { type: "checkbox" });
  input.addEventListener("change", () => answer(input.checked));
  return {
    element: h("span", { class: "pdw-control" }, h("label", {}, input, label)),
    update({ value }) {
      input.checked = value;
    },
  };
}

function number({ label, bare }: Of<"number">, answer: Answer): Widget<Of<"number">> {
  const input = h("input", { type: "number" });
  let inForce = 0;
  let typing = false;
  function commit(): void {
    if (!typing) return;
    typing = false;
    const typed = Math.min(Math.max(Math.round(input.valueAsNumber), Number(input.min)), Number(input.max));
    input.valueAsNumber = Number.isNaN(typed) ? inForce : typed;
    if (!Number.isNaN(typed)) answer(typed);
  }
  input.addEventListener("input", () => {
    typing = true;
  });
  for (const end of ["change", "blur"]) input.addEventListener(end, commit);
  // Inside a cell, JupyterLab cancels the change that Enter would make.
  input.addEventListener("keydown", ({ key }) => key === "Enter" && commit());
  return {
    element: labelled(label, input, bare),
    update({ value, min, max, step }) {
      set(input, { min, max, step });
      inForce = value;
      // A progress report must not undo what is being typed.
      if (!typing) input.valueAsNumber = value;
    },
  };
}

function text({ label }: Of<"text">, answer: Answer): Widget<Of<"text">> {
  const input = h("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  let typing = false;
  function commit(): void {
    if (typing) answer(input.value);
    typing = false;
  }
  input.addEventListener("input", () => {
    typing = true;
  });
  input.addEventListener("blur", commit);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && commit());
  return {
    element: labelled(label, input),
    update({ value }) {
      if (!typing) input.value = value;
      input.style.width = `${Math.min(Math.max(value.length, 7), 20) + 3}ch`;
    },
  };
}

function output({ label }: Of<"output">): Widget<Of<"output">> {
  const shown = h("output");
  return { element: labelled(label, shown), update: ({ value }) => setText(shown, value) };
}

/** Range inputs on one track. Each move is reported, with whether the pointer still holds the thumb. */
function thumbs(
  inputs: HTMLInputElement[],
  onMove: (dragging: boolean, moved: HTMLInputElement) => void,
): (track: Track, values: number[], afresh?: boolean) => void {
  let held = false;
  let moved = false;
  for (const input of inputs) {
    input.addEventListener("pointerdown", () => {
      [held, moved] = [true, false];
    });
    input.addEventListener("input", () => {
      moved = true;
      onMove(held, input);
    });
    for (const end of ["pointerup", "pointercancel"]) {
      input.addEventListener(end, () => {
        if (held && moved) onMove(false, input);
        held = false;
      });
    }
  }
  // A track that was stretched to a value stays so, or a thumb that left that value could not return.
  let [low, high] = [0, 0];
  const start = whenChanged((ends: [number, number]) => {
    [low, high] = ends;
  });
  return ({ min, max, step }, values, afresh) => {
    if (held) return;
    start([min, max]);
    if (afresh) [low, high] = [min, max];
    const onStep = (round: (steps: number) => number, value: number): number =>
      Number((round(Number((value / step).toPrecision(12))) * step).toPrecision(12));
    low = Math.min(low, ...values.map((value) => onStep(Math.floor, value)));
    high = Math.max(high, ...values.map((value) => onStep(Math.ceil, value)));
    inputs.forEach((input, at) => {
      set(input, { min: low, max: high, step });
      input.valueAsNumber = values[at] as number;
    });
  };
}

function slider({ label }: Of<"slider">, answer: Answer): Widget<Of<"slider">> {
  const readout = h("span", { class: "pdw-readout", "aria-hidden": "true" });
  let showsValue = true;
  const input = h("input", { type: "range" });
  const place = thumbs([input], (dragging) => {
    if (showsValue) setText(readout, input.value);
    answer(input.valueAsNumber, dragging);
  });
  return {
    element: labelled(label, input, false, readout),
    update(control) {
      place(control, [control.value]);
      showsValue = !Number.isNaN(Number(control.text));
      set(input, { "aria-valuetext": showsValue ? null : control.text });
      setText(readout, control.text);
    },
  };
}

function range({ label }: Of<"range">, answer: Answer): Widget<Of<"range">> {
  const end = (name: string) => h("input", { type: "range", "aria-label": `${label} ${name}` });
  const [low, high] = [end("minimum"), end("maximum")];
  const place = thumbs([low, high], (dragging, moved) => {
    // The thumbs may cross, so the one that lies on top can be dragged either way.
    if (low.valueAsNumber === high.valueAsNumber) {
      if ((moved === low && low.value !== low.min) || moved.value === moved.max) moved.stepDown();
      else moved.stepUp();
    }
    const ends = [low.valueAsNumber, high.valueAsNumber];
    answer([Math.min(...ends), Math.max(...ends)], dragging);
  });
  const reset = button("Reset", () => answer(null), { "aria-label": `Reset ${label}` });
  const track = h("span", { class: "pdw-range" }, low, high);
  return {
    element: h("span", { class: "pdw-control", role: "group", "aria-label": label }, label, track, reset),
    update(control) {
      place(control, control.value, !control.isSet);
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

const MAKERS = { toggle, number, text, output, slider, range, select, checks, picker, button: press };

export function make(control: Control, answer: Answer): Widget {
  const own = (MAKERS[control.kind] as (control: Control, answer: Answer) => Widget)(control, answer);
  const { element } = own;
  const inputs = element.querySelectorAll<HTMLInputElement>(
    ":scope > :is(input, select), :scope > label > input",
  );
  const note = h("span", { class: "pdw-reason" });
  if (element.classList.contains("pdw-control")) element.append(note);
  return {
    element,
    update(control) {
      own.update(control);
      setText(note, control.note ? `(${control.note})` : "");
      set(element, { title: control.whyNot });
      for (const input of inputs) {
        set(input, { disabled: Boolean(control.whyNot), "aria-description": control.whyNot });
      }
    },
  };
}
