// Each widget's own script. It is saved with every widget, so all it does is fetch the shared one.
import type { RenderProps } from "@anywidget/types";
import type * as App from "./app";
import { type Binary, bytes, type Model, type Traits } from "./wire";

const page = globalThis as { pdwidgetApps?: Map<string, Promise<typeof App>> };
page.pdwidgetApps ??= new Map();
const apps = page.pdwidgetApps;

const PATIENCE = 1500;

async function fromHolder(model: Model): Promise<Binary> {
  const holder = await model.widget_manager.get_model<{ code: Binary }>(model.get("_library").model);
  return holder.get("code") ?? Promise.reject(new Error("The holder has no code."));
}

function fromKernel(model: Model): Promise<Binary> {
  return new Promise((resolve) => {
    model.on("msg:custom", (reply, [code]) => reply.type === "library" && code && resolve(code));
    model.send({ type: "library" });
  });
}

/** The holder is gone if its cell was cleared, and some hosts then wait for it without end. */
function packedCode(model: Model): Promise<Binary> {
  return new Promise((resolve) => {
    const ask = (): Promise<void> => fromKernel(model).then(resolve);
    const timer = setTimeout(ask, PATIENCE);
    fromHolder(model)
      .then(resolve, ask)
      .finally(() => clearTimeout(timer));
  });
}

async function unpack(packed: Binary): Promise<typeof App> {
  const stream = new Blob([bytes(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const code = new Blob([await new Response(stream).arrayBuffer()], { type: "text/javascript" });
  const url = URL.createObjectURL(code);
  return import(url).finally(() => URL.revokeObjectURL(url));
}

async function render({ model, el }: RenderProps<Traits>): Promise<() => void> {
  const { hash } = model.get("_library");
  if (!apps.has(hash)) {
    const packed = await packedCode(model);
    if (!apps.has(hash)) apps.set(hash, unpack(packed));
  }
  return ((await apps.get(hash)) as typeof App).mount(model, el);
}

export default { render };
