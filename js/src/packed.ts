// The bundle, and a report's data, travel compressed.
import type * as App from "./app";
import { type Binary, bytes } from "./wire";

export function unzip(packed: Binary): Promise<ArrayBuffer> {
  const stream = new Blob([bytes(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

export async function importPacked(packed: Binary): Promise<typeof App> {
  const url = URL.createObjectURL(new Blob([await unzip(packed)], { type: "text/javascript" }));
  return import(url).finally(() => URL.revokeObjectURL(url));
}
