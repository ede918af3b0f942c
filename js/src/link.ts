// A view's messages: few, small and numbered, so that the answers can be matched to them.
import type { Order, Transport } from "./transport";
import type { Message } from "./wire";

/** Milliseconds between messages. */
const PACE = 20;
/** The longest that a step of a drag waits for the answer to the one before. */
const PATIENCE = 200;

export class Link {
  /** The number of the newest message. Numbers come from the clock, so they rise across page loads. */
  latest = 0;
  /** The newest that came from the user: a notebook with no kernel reports its width too. */
  asked = 0;
  private readonly waiting = new Map<string, Message & { number: number }>();
  private sent = { number: 0, at: -PACE };
  private answered = 0;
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
    this.flushIfDue();
    this.onSend();
    return number;
  }

  /** Called before the answer is drawn, so that the kernel computes the next step meanwhile. */
  hear(answered: number): void {
    this.answered = answered;
    this.flushIfDue();
  }

  /** A change that is still waiting goes first, so that the file is of the view that the user has set. */
  download(order: Order): Promise<File> {
    this.flush();
    return this.transport.download(order);
  }

  close(): void {
    clearTimeout(this.timer);
  }

  /** Steps that came faster than their answers would queue, and each would cost the host a repaint. */
  private flushIfDue(): void {
    clearTimeout(this.timer);
    if (!this.waiting.size) return;
    const areSteps = [...this.waiting.values()].every((own) => own.type === "control" && own.dragging);
    const pause = areSteps && this.answered < this.sent.number ? PATIENCE : PACE;
    const early = this.sent.at + pause - performance.now();
    if (early > 0) this.timer = setTimeout(() => this.flush(), early);
    else this.flush();
  }

  private flush(): void {
    const messages = [...this.waiting.values()];
    this.waiting.clear();
    for (const message of messages) {
      this.sent = { number: message.number, at: performance.now() };
      this.transport.send(message);
    }
  }
}
