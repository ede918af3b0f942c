// Thin, faint lines on a canvas. Its own strokes take twice as long, and several times on a dense screen.

/** Memory that serves every panel in turn. `light` has the share that the lines let through each pixel. */
let light = new Float32Array(0);
let pixels = new Uint32Array(0);

/** Lines one CSS pixel wide. Where they overlap they grow darker, as in an export. */
export class Raster {
  /** A line is cut off in this margin around the canvas, where the cut need not be neat. */
  private readonly margin: number;
  private readonly width: number;
  private readonly height: number;
  private opacity = 1;
  private x = 0;
  private y = 0;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly density: number,
  ) {
    this.margin = 2 * Math.ceil(density);
    [this.width, this.height] = [canvas.width + 2 * this.margin, canvas.height + 2 * this.margin];
    const size = this.width * this.height;
    if (light.length < size) [light, pixels] = [new Float32Array(size), new Uint32Array(size)];
    light.fill(1, 0, size);
    pixels.fill(0, 0, size);
  }

  /** Lays the lines that `trace` draws over the earlier ones. `colour` is as "#1f7fc4". */
  layer(colour: string, opacity: number, trace: () => void): void {
    this.opacity = opacity;
    trace();
    blend(Number.parseInt(colour.replace(/#(..)(..)(..)/, "$3$2$1"), 16), this.width * this.height);
  }

  show(): void {
    const { width, height, margin } = this;
    const image = new ImageData(new Uint8ClampedArray(pixels.buffer, 0, 4 * width * height), width, height);
    this.canvas.getContext("2d")?.putImageData(image, -margin, -margin);
  }

  moveTo(x: number, y: number): void {
    this.x = x * this.density + this.margin;
    this.y = y * this.density + this.margin;
  }

  /** It is walked along the axis on which it is longer, and each step shades the pixels across it. */
  lineTo(toX: number, toY: number): void {
    const { x: x0, y: y0, width, height, density } = this;
    this.moveTo(toX, toY);
    const { x: x1, y: y1 } = this;
    const isFlat = Math.abs(x1 - x0) >= Math.abs(y1 - y0);
    const from = isFlat ? x0 : y0;
    const to = isFlat ? x1 : y1;
    const start = Math.max(Math.min(from, to), 0);
    const end = Math.min(Math.max(from, to), isFlat ? width : height);
    if (start >= end) return;
    const breadth = isFlat ? height : width;
    const along = isFlat ? 1 : width;
    const across = isFlat ? width : 1;
    const slope = (isFlat ? y1 - y0 : x1 - x0) / (to - from);
    // On a page that is zoomed out, a line gets fainter and no thinner than a pixel.
    const thickness = Math.max(density, 1) * Math.sqrt(1 + slope * slope);
    const opacity = Math.min(density, 1) * this.opacity;
    const plane = light;
    const last = Math.ceil(end) - 1;
    let step = start | 0;
    let near = (isFlat ? y0 : x0) + (step + 0.5 - from) * slope - thickness / 2;
    for (let share = step + 1 - start; step <= last; step++, near += slope, share = 1) {
      const far = near + thickness;
      if (near < 0 || far >= breadth) continue;
      const ink = opacity * (step === last ? share - (step + 1 - end) : share);
      const first = step * along + (near | 0) * across;
      const final = step * along + (far | 0) * across;
      (plane[first] as number) *= 1 - ink * ((near | 0) + 1 - near);
      for (let at = first + across; at < final; at += across) (plane[at] as number) *= 1 - ink;
      (plane[final] as number) *= 1 - ink * (far - (far | 0));
    }
  }
}

/** Turns the shade in `light` into this colour in `pixels`, whose bytes are red, green, blue and alpha. */
function blend(colour: number, size: number): void {
  const [plane, words] = [light, pixels];
  for (let at = 0; at < size; at++) {
    const through = plane[at] as number;
    if (through === 1) continue;
    plane[at] = 1;
    const under = words[at] as number;
    const alpha = 255 - (255 - (under >>> 24)) * through;
    let mixed = colour;
    for (let shift = 0; under && shift < 24; shift += 8) {
      const difference = ((under >> shift) & 255) - ((colour >> shift) & 255);
      mixed += Math.round((difference * (under >>> 24) * through) / alpha) << shift;
    }
    words[at] = mixed | ((alpha + 0.5) << 24);
  }
}
