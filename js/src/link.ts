// Messages to the kernel: few, small and numbered, so that its answers can be matched to them.
import type { Message, Model } from "./wire";

const PACE = 40;

export class Link {
  /** The number of the newest message. Numbers come from the clock, so they rise across page loads. */
  latest = 0;
  /** The newest that came from the user: a notebook with no kernel reports its width too. */
  asked = 0;
  private readonly waiting = new Map<string, Message & { number: number }>();
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly model: Model,
    private readonly onSend: () => void,
  ) {}

  send(message: Message): number {
    const number = Math.max(this.latest + 1, Date.now());
    const key = message.type === "control" ? message.label : message.type;
    this.latest = number;
    if (message.type !== "width") this.asked = number;
    this.waiting.delete(key);
    this.waiting.set(key, { ...message, number });
    if (this.timer === undefined) this.flush();
    this.onSend();
    return number;
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private flush(): void {
    this.timer = this.waiting.size ? setTimeout(() => this.flush(), PACE) : undefined;
    const messages = [...this.waiting.values()];
    this.waiting.clear();
    try {
      for (const message of messages) this.model.send(message);
    } catch {
      // With no kernel some hosts throw. The status line says that no answer has come.
    }
  }
}
