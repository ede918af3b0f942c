// What a report file holds. The other side is pdwidget/widget/report.
import type { Control, Grid, Panel, Picture } from "./wire";

type Shared = { $: number };

/** What a section shows for one combination of choices. */
export interface Stop {
  /** For each control, from the one that matters most, the position of its value. */
  answers: Record<string, number>;
  controls: Control[];
  notes: string[];
  hint: string;
  /** The feature behind each panel or bar. */
  features: number[];
  /** Which of the section's texts go with it. */
  texts: number[];
  /** From the narrowest. `enlarged` goes with `features`. */
  layouts: { width: number; picture: object; enlarged: Shared[] }[];
}

export interface Report {
  values: unknown[];
  sections: Record<string, Stop[]>;
  close: Control;
}

/** The share of a page's width that the grid has beside an enlarged panel, and pixels beside any grid. */
const BESIDE = 0.54;
const Y_TITLE = 38;
/** How much wider than it was laid out a panel may be drawn. */
const STRETCH = 1.5;
/** Pixels across an A4 page, and how panels may be scaled there. At the most, four rows fit a page. */
const PRINTED = 660;
const [LEAST_ZOOM, MOST_ZOOM] = [0.75, 0.92];

/** The stop with the wished answers. Failing that, the earlier controls have their way. */
export function nearest(stops: Stop[], wishes: Record<string, number>): Stop {
  const misses = ({ answers }: Stop): number =>
    Object.entries(answers).reduce(
      (sum, [id, at], rank) => sum + Number((wishes[id] ?? at) !== at) / 2 ** rank,
      0,
    );
  return stops.reduce((best, stop) => (misses(stop) < misses(best) ? stop : best));
}

/** A stop's picture for a page of this width. Its arrays still point into the report's buffer. */
export function pictureOf({ values }: Report, stop: Stop, width: number, focus: number | null): Picture {
  const expand = (value: unknown): unknown =>
    JSON.parse(JSON.stringify(value), (_, own) => (own?.$ === undefined ? own : expand(values[own.$])));
  const layout = stop.layouts.findLast((own, at) => own.width <= width || !at) as Stop["layouts"][number];
  const picture = expand(layout.picture) as Picture;
  const enlarged = focus === null ? undefined : layout.enlarged[stop.features.indexOf(focus)];
  if (picture.grid && enlarged) picture.grid.focus = expand(enlarged) as Panel;
  return picture;
}

/** Repeats the columns that fit. No panel gets much narrower than it was laid out, so its labels still fit. */
export function reflowed(grid: Grid, width: number, inPairs: boolean): Grid {
  const [step, room] = [grid.width / grid.columns, width - Y_TITLE];
  const beside = grid.focus !== null && room >= 2 * grid.width;
  const fitting = Math.floor(((beside ? BESIDE : 1) * room) / step);
  const spans = grid.panels.reduce((sum, { span }) => sum + span, 0);
  const columns = Math.max(Math.min(inPairs ? fitting - (fitting % 2) : fitting, spans), grid.columns);
  return { ...grid, beside, columns, width: Math.min(room, STRETCH * step * columns) };
}

/** The scale at which a whole number of a reflowed grid's panels, or of their pairs, go across a page. */
export function printedZoom({ width, columns }: Grid, inPairs: boolean): number {
  const step = (width / columns) * (inPairs ? 2 : 1);
  const across = Math.max(Math.floor(PRINTED / (LEAST_ZOOM * step)), 1);
  return Math.min(PRINTED / (across * step), MOST_ZOOM);
}
