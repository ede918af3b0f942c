// Each widget's own script. It may be saved with every widget, so all it does is fetch the shared one.
import type { InitializeProps, RenderProps } from "@anywidget/types";
import type * as App from "./app";
import type { Reply } from "./kernel";
import { importPacked } from "./packed";
import type { Binary } from "./wire";

type Traits = { _library: string };
type Library = { app: Promise<typeof App>; supply?: (packed: Binary) => void };

const page = globalThis as { pdwidgetLibraries?: Map<string, Library> };
page.pdwidgetLibraries ??= new Map();
const libraries = page.pdwidgetLibraries;

/** Whichever widget first gets the code from its kernel supplies all those on the page. */
function libraryOf(hash: string): Library {
  const library = libraries.get(hash) ?? ({} as Library);
  library.app ??= new Promise<Binary>((resolve) => {
    library.supply = resolve;
  }).then(importPacked);
  libraries.set(hash, library);
  return library;
}

export default () => {
  let kernel: Promise<App.Kernel>;
  let library: Library;
  let ask: () => void;
  return {
    /** Listens before there is a view, since a kernel that runs further cells cannot be asked to repeat. */
    initialize({ model }: InitializeProps<Traits>): void {
      library = libraryOf(model.get("_library"));
      kernel = library.app.then((app) => new app.Kernel(model));
      let isAsked = false;
      ask = () => {
        if (!library.supply || isAsked) return;
        isAsked = true;
        model.send({ type: "library" });
      };
      model.on("msg:custom", (reply: Reply, buffers: Binary[]) => {
        if (reply.type === "library") {
          library.supply?.(buffers[0] as Binary);
          library.supply = undefined;
        } else {
          ask();
          kernel.then((own) => own.receive(reply, buffers));
        }
      });
    },
    render({ el }: RenderProps<Traits>): () => void {
      ask();
      const mounted = Promise.all([library.app, kernel]).then(([app, own]) => app.mount(own, el));
      return () => mounted.then((unmount) => unmount());
    },
  };
};
