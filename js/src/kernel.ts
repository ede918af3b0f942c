// The transport to a kernel, shared by a widget's views. The other side is pdwidget/widget/messages.py.
import type { AnyModel } from "@anywidget/types";
import { uniqueId } from "./dom";
import { type Preview, SavedCopy } from "./saving";
import type { Order, Transport, Update } from "./transport";
import { type Binary, bytes, type Frame, type Message } from "./wire";

export type Model = AnyModel<{ _library: string }>;

/** The parts that changed after the update numbered `since`. `more` says that another is on its way. */
type News = {
  type: "update";
  since: number;
  serial: number;
  files: string[];
  frame?: Frame;
  /** A buffer that comes without it goes with the last one. */
  picture?: string;
  preview?: Preview;
  polled?: boolean;
  more?: boolean;
};
type Download = { type: "file"; ticket: string; name: string; error?: string };
export type Reply = News | Download | { type: "nudge" } | { type: "library" };

/** Milliseconds between polls: where no push arrives, and as a check on those that do. */
const EAGER = 50;
const LAZY = 1000;

export class Kernel implements Transport {
  private readonly views = new Map<HTMLElement, (update: Update) => void>();
  private readonly orders = new Map<string, { resolve(file: File): void; reject(error: Error): void }>();
  private readonly fetched = new Set<string>();
  private readonly saved: SavedCopy;
  private latest: Update = {};
  private serial = 0;
  private asked = 0;
  private more = false;
  private pause = LAZY;
  private isPushed = false;
  private isPolling = false;
  private isAnnounced = true;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly model: Model) {
    this.saved = new SavedCopy(model.widget_manager, (saving) => this.tell({ saving }));
  }

  open(view: HTMLElement, listener: (update: Update) => void): () => void {
    // VS Code takes a view out of the page without ending it. Its size then changes, to nothing.
    const sizes = new ResizeObserver(() => this.announce(false));
    sizes.observe(view);
    this.views.set(view, listener);
    listener(this.latest);
    this.hidePreview();
    this.poll();
    return () => {
      sizes.disconnect();
      this.views.delete(view);
      this.hidePreview();
      // The host may be moving the view, or closing the whole notebook, whose widgets must live on.
      setTimeout(() => this.announce(true));
    };
  }

  send(message: Message & { number: number }): void {
    this.asked = Math.max(this.asked, message.number);
    if (message.type !== "width") this.saved.withdraw();
    this.ask(message);
  }

  download(order: Order): Promise<File> {
    return new Promise((resolve, reject) => {
      const ticket = uniqueId();
      this.orders.set(ticket, { resolve, reject });
      this.ask({ type: "export", ticket, ...order });
    });
  }

  receive(reply: Reply, [buffer]: Binary[] = []): void {
    if (reply.type === "update") this.update(reply, buffer);
    else if (reply.type === "file") this.deliver(reply, buffer);
    else if (reply.type === "nudge" && this.isShown) this.poll();
  }

  private get isShown(): boolean {
    return [...this.views.keys()].some((view) => view.isConnected) || this.saved.isInNotebook;
  }

  private update(news: News, buffer: Binary | undefined): void {
    const { since, serial, frame, picture, preview, polled } = news;
    if (polled) this.isPolling = false;
    const isMissing = since > this.serial;
    const isNew = serial > this.serial;
    if (isNew) this.isPushed = !polled;
    this.pause = this.isPushed ? LAZY : isNew ? EAGER : Math.min(1.3 * this.pause, LAZY);
    this.more = isMissing || Boolean(news.more);
    // Even from an update out of turn: the page may hold an old preview and no view, after a reload.
    if (isNew && preview) this.saved.follow(preview);
    if (isNew && !isMissing) {
      this.serial = serial;
      const json = picture ?? this.latest.picture?.json;
      this.tell({ frame, ...(json && (picture || buffer) && { picture: { json, buffer } }) });
      this.hidePreview();
      if (frame && frame.answered >= this.asked) this.saved.restore();
    }
    for (const ticket of news.files.filter((own) => this.orders.has(own) && !this.fetched.has(own))) {
      this.fetched.add(ticket);
      this.post({ type: "fetch", ticket });
    }
    if (isMissing && !this.isPolling && this.isShown) this.poll();
    else this.keepPolling();
  }

  private deliver({ ticket, name, error }: Download, content: Binary | undefined): void {
    const order = this.orders.get(ticket);
    this.orders.delete(ticket);
    this.fetched.delete(ticket);
    if (content) order?.resolve(new File([bytes(content)], name));
    else order?.reject(new Error(error));
  }

  private tell(update: Update): void {
    this.latest = { ...this.latest, ...update };
    for (const listener of this.views.values()) listener(update);
  }

  private hidePreview(): void {
    this.saved.hide(this.views.size > 0 && this.latest.frame !== undefined);
  }

  /** Tells the kernel when the last view has left, and when one is back. */
  private announce(gone: boolean): void {
    if (this.saved.isClosed) return;
    const { isShown } = this;
    if (isShown && !this.isAnnounced) this.poll();
    if (!isShown && (this.isAnnounced || gone)) this.post({ type: "close", gone });
    this.isAnnounced = isShown;
  }

  private ask(message: object): void {
    this.post(message);
    const isSooner = !this.isPushed && this.pause > EAGER;
    if (isSooner) this.pause = EAGER;
    this.keepPolling(isSooner);
  }

  /** A poll also says that the widget has a view. */
  private poll(): void {
    [this.isPolling, this.isAnnounced] = [true, true];
    this.post({ type: "poll", since: this.serial });
  }

  /** One poll at a time, so that none pile up behind a running cell. */
  private keepPolling(postpone = true): void {
    if (this.timer !== undefined && !postpone) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const { frame } = this.latest;
      const isWaiting = !frame || frame.busy || frame.answered < this.asked || this.orders.size > 0;
      this.timer = undefined;
      if ((isWaiting || this.more || this.saved.isPending) && !this.isPolling && this.isShown) this.poll();
    }, this.pause);
  }

  private post(message: object): void {
    try {
      this.model.send(message);
    } catch {
      // With no kernel some hosts throw. The status line says that no answer has come.
    }
  }
}
