// A view's messages: few, small and numbered, so that the answers can be matched to them.
import type { Order, Transport } from "./transport";
import type { Message } from "./wire";

const PACE = 20;

export class Link {
  /** The number of the newest message. Numbers come from the clock, so they rise across page loads. */
  latest = 0;
  /** The newest that came from the user: a notebook with no kernel reports its width too. */
  asked = 0;
  private readonly waiting = new Map<string, Message & { number: number }>();
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly onSend: () => void,
    private readonly inView: () => number[],
  ) {}

  send(message: Message): number {
    const number = Math.max(this.latest + 1, Date.now());
    const key = message.type === "control" ? message.id : message.type;
    const seen = message.type === "control" && message.dragging && { inView: this.inView() };
    this.latest = number;
    if (message.type !== "width") this.asked = number;
    this.waiting.delete(key);
    this.waiting.set(key, { ...message, ...seen, number });
    if (this.timer === undefined) this.flush();
    this.onSend();
    return number;
  }

  /** A change that is still waiting goes first, so that the file is of the view that the user has set. */
  download(order: Order): Promise<File> {
    clearTimeout(this.timer);
    this.flush();
    return this.transport.download(order);
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private flush(): void {
    this.timer = this.waiting.size ? setTimeout(() => this.flush(), PACE) : undefined;
    const messages = [...this.waiting.values()];
    this.waiting.clear();
    for (const message of messages) this.transport.send(message);
  }
}
