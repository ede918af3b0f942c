// Keeps a notebook's copy of the preview current, hides it behind the live view, and says when it is not.
import { h, setText } from "./dom";

/** The second output of a widget's cell. Its HTML has the classes `name` and, for this version, `mark`. */
export interface Preview {
  name: string;
  mark: string;
  state: "absent" | "pending" | "drawn" | "failed";
  data: Record<string, string>;
  /** What stands in for a picture that is out of date. */
  blank: Record<string, string>;
}

/** As much as is used of an open notebook in JupyterLab or Notebook 7. */
interface Outputs {
  length: number;
  get(at: number): { data: Record<string, unknown> };
  set(at: number, output: object): void;
}
interface Notebook {
  isDisposed: boolean;
  model: { cells: Iterable<{ outputs?: Outputs }> };
}

const PENDING = "Not ready to save: drawing this view's picture…";
const ABSENT = "A saved notebook will not show this view. Display the widget again in a cell of its own.";
/** Milliseconds that a host may take to put an output on the page. */
const PATIENCE = 1000;
/** Milliseconds after which a kernel that has not answered is taken to be busy or gone. */
const SILENCE = 2500;

export class SavedCopy {
  private readonly notebook: Notebook | undefined;
  private readonly hider = h("style");
  private preview: Preview | undefined;
  private doubt: ReturnType<typeof setTimeout> | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    manager: unknown,
    private readonly say: (words: string) => void,
  ) {
    const context = (manager as { context?: Notebook } | undefined)?.context;
    this.notebook = context?.model?.cells?.[Symbol.iterator] ? context : undefined;
  }

  get isPending(): boolean {
    return this.preview?.state === "pending";
  }

  get isClosed(): boolean {
    return this.notebook?.isDisposed ?? false;
  }

  /** JupyterLab keeps the outputs of cells that are far off screen, but not always their elements. */
  get isInNotebook(): boolean {
    return this.places().length > 0;
  }

  follow(preview: Preview): void {
    this.preview = preview;
    if (this.doubt !== undefined) return;
    // After a reload JupyterLab has forgotten which outputs the kernel's updates are for.
    this.write(
      this.places().filter((place) => !html(...place).includes(`${preview.mark}"`)),
      preview.data,
    );
    this.check(preview, true);
  }

  /** The user has changed something, and may save before the kernel has heard of it. */
  withdraw(): void {
    if (this.preview?.state !== "drawn" || this.doubt !== undefined) return;
    clearTimeout(this.timer);
    this.doubt = setTimeout(() => this.restore(), SILENCE);
    this.write(this.places(), this.preview.blank);
    this.say(PENDING);
  }

  restore(): void {
    if (this.doubt === undefined || !this.preview) return;
    clearTimeout(this.doubt);
    this.doubt = undefined;
    this.follow(this.preview);
  }

  hide(isHidden: boolean): void {
    const own = `.${this.preview?.name}`;
    setText(this.hider, `${own}, .jp-OutputArea-child:has(> * > ${own}) { display: none !important; }`);
    if (!isHidden || !this.preview) this.hider.remove();
    else if (!this.hider.isConnected) document.head.append(this.hider);
  }

  private write(places: [Outputs, number][], data: Preview["data"]): void {
    for (const [outputs, at] of places) outputs.set(at, { output_type: "display_data", data, metadata: {} });
  }

  private check(preview: Preview, isFresh: boolean): void {
    clearTimeout(this.timer);
    const { state, mark, data } = preview;
    const isHeld = this.notebook ? this.isInNotebook : document.querySelector(`.${mark}`) !== null;
    if (state === "failed") this.say(data["text/plain"] ?? "");
    else if (state === "pending" || (isFresh && !isHeld)) this.say(PENDING);
    else this.say(isHeld ? "" : ABSENT);
    const isWatched = isFresh || this.hider.isConnected;
    if (!isHeld && isWatched) this.timer = setTimeout(() => this.check(preview, false), PATIENCE);
  }

  private places(): [Outputs, number][] {
    const { notebook, preview } = this;
    if (!notebook || notebook.isDisposed || !preview) return [];
    return [...notebook.model.cells].flatMap(({ outputs }) =>
      Array.from({ length: outputs?.length ?? 0 }, (_, at) => [outputs, at] as [Outputs, number]).filter(
        (place) => html(...place).includes(preview.name),
      ),
    );
  }
}

/** The opening of an output's HTML, where a preview has its classes. */
function html(outputs: Outputs, at: number): string {
  return String(outputs.get(at).data["text/html"] ?? "").slice(0, 200);
}
