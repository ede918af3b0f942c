// What passes between the kernel and the browser. The other side is pdwidget/widget.

export type Binary = DataView | ArrayBuffer | Uint8Array;

/** A `Picture` as JSON, whose arrays point into the buffer. */
export type Encoded = { json: string; buffer?: Binary };

export interface Frame {
  answered: number;
  controls: Control[];
  busy: boolean;
  /** The panels in view follow a drag, and the work that is left is out of sight. */
  patched?: boolean;
  progress: [what: string, done: number, total: number] | null;
  stopped: boolean;
  error: string | null;
  notes: string[];
  hint: string;
  caption: string | null;
  code: string;
  formats: Record<string, string>;
}

export type Place = "main" | "draw" | "more" | "focus" | "notes";
export type Option = { text: string; whyNot: string | null };
export type Track = { min: number; max: number; step: number };
/** A `bare` control shows no label, and stays beside the one before it. `whyNot` disables one. */
export type Control = {
  id: string;
  label: string;
  place: Place;
  bare?: boolean;
  whyNot: string | null;
  note?: string;
} & (
  | { kind: "toggle"; value: boolean }
  | { kind: "button" }
  | { kind: "text"; value: string }
  | { kind: "output"; value: string }
  | ({ kind: "number"; value: number } & Track)
  | ({ kind: "slider"; value: number; text: string } & Track)
  | ({ kind: "range"; value: [number, number]; isSet?: boolean } & Track)
  | { kind: "select"; value: number; options: Option[] }
  | { kind: "checks"; value: number[]; options: Option[] }
  | { kind: "picker"; value: number[]; options: Option[] }
);

export type Message =
  | { type: "control"; id: string; value: unknown; dragging: boolean; inView?: number[] }
  | { type: "pick"; what: string; at: number }
  | { type: "brush"; rows: number[] }
  | { type: "width"; width: number }
  | { type: "cancel" | "resume" };

export type Numbers = Float64Array | Float32Array | Uint32Array | Uint8Array;
export type Column = Numbers | (string | number | null)[];
export type Table = Record<string, Column>;

export interface Plot {
  spec: string;
  tables: Record<string, Table>;
}

export interface Ice {
  x: (string | number)[];
  missing: { offset: number; half: number } | null;
  /** Lines by points, as shares of the y range, measured from its middle. */
  heights: Numbers;
  rows: Numbers;
  pen: Numbers;
  pens: [colour: string, opacity: number][];
}

/** The values that a click in a panel picks, numbered from `first`. The missing value follows the last `x`. */
export type Points = { what: string; first: number; x: (string | number)[]; hasMissing: boolean };

export interface Panel extends Plot {
  title: string;
  correlatedWith: string | null;
  hasAle: boolean;
  span: number;
  height: number;
  yDomain: [number, number];
  ice: Ice | null;
  points?: Points;
}

export type Series = { label: string; colour: string; dash: number[]; shape: string; joined: boolean };

export interface Grid {
  label: string;
  columns: number;
  width: number;
  beside: boolean;
  panels: Panel[];
  focus: Panel | null;
  /** It has a y title of its own, and `label` goes with the other panels. */
  focusHasTitle: boolean;
  pending: number;
  legend: Series[];
}

export interface Picture {
  config: { font: string };
  inks: Record<string, string>;
  grid: Grid | null;
  /** How many of the grid's panels, the last ones, are drawn from a few rows. */
  provisional?: number;
  /** If there are any, the grid is a patch: its panels stand in for those at these places of the whole. */
  places?: number[];
  plots: (Plot & { name: string; label: string })[];
}

type Span = [content: ArrayBuffer, offset: number, length: number];

const ARRAYS: Record<string, (...span: Span) => Numbers> = {
  float64: (...span) => new Float64Array(...span),
  uint32: (...span) => new Uint32Array(...span),
  uint8: (...span) => new Uint8Array(...span),
  float16: (...span) => {
    const [bits, numbers] = [new Uint16Array(...span), new Float32Array(span[2])];
    for (let at = 0; at < bits.length; at++) numbers[at] = half(bits[at] as number);
    return numbers;
  },
};

/** The number that 16 bits stand for. Only the newest browsers have `Float16Array`. */
function half(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const size = exponent === 31 ? Number.NaN : exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction;
  return (bits >> 15 ? -size : size) / (1 << 24);
}

/** A copy: hosts differ in what they hand over, and a view may start at an unaligned offset. */
export function bytes(binary: Binary): Uint8Array<ArrayBuffer> {
  return ArrayBuffer.isView(binary)
    ? new Uint8Array(binary.buffer, binary.byteOffset, binary.byteLength).slice()
    : new Uint8Array(binary).slice();
}

export function decode({ json, buffer }: Encoded): Picture {
  const content = bytes(buffer ?? new ArrayBuffer(0)).buffer;
  const picture: Picture = JSON.parse(json);
  const { plots, grid } = picture;
  const panels = grid ? [...grid.panels, ...(grid.focus ? [grid.focus] : [])] : [];
  const tables = [...plots, ...panels].flatMap((plot) => Object.values(plot.tables));
  for (const holder of [...tables, ...panels.flatMap(({ ice }) => ice ?? [])]) {
    for (const [name, own] of Object.entries(holder)) {
      const array = ARRAYS[own?.dtype]?.(content, own.offset, own.length);
      if (array) Object.assign(holder, { [name]: array });
    }
  }
  const offset = (grid?.label as { offset?: number } | undefined)?.offset;
  if (grid && offset !== undefined) grid.label = new TextDecoder().decode(new Uint8Array(content, offset));
  return picture;
}
