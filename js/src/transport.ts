// All that a view needs from the other side, which is a kernel (kernel.ts) or frames computed beforehand.
import type { Encoded, Frame, Message } from "./wire";

/** What has changed. `saving` says why a saved notebook would not show this view, or is empty. */
export interface Update {
  frame?: Frame;
  picture?: Encoded;
  saving?: string;
}

export interface Order {
  ending: string;
  theme: string;
  width: string | null;
  resolution: number;
}

export interface Transport {
  /** The listener hears how things stand, and then each change. The result ends the view. */
  open(view: HTMLElement, listener: (update: Update) => void): () => void;
  /** Answered by a frame whose `answered` is at least the message's number. */
  send(message: Message & { number: number }): void;
  /** Rejects with a sentence for the user. */
  download(order: Order): Promise<File>;
}
