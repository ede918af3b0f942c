// Clocks that run in the page. Each stops after the frame that shows the result has been painted.
() => {
  const painted = (read = () => null) =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = ({ data }) => resolve(data);
        port2.postMessage(read());
      }),
    );

  const until = (holds) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => holds() && (observer.disconnect(), resolve()));
      observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });

  async function seconds(act, isDone) {
    await painted();
    const [start, done] = [performance.now(), until(isDone)];
    act();
    await done;
    await painted();
    return (performance.now() - start) / 1000;
  }

  const ready = () => document.querySelector('.pdw[data-state="ready"]');
  const widget = () => document.querySelector(".pdw");
  const title = () => document.querySelector(".pdw-y-title").textContent;

  window.clocks = {
    // The panels in view are drawn in the task that writes the title, if they take less than a turn of 120 ms.
    // Curves may come before their bands. With `isWhole`, the clock runs until no work is left.
    step: (slider, time, isWhole = false) =>
      seconds(
        () => {
          slider.value = time;
          slider.dispatchEvent(new Event("input", { bubbles: true }));
        },
        () => title().includes(` ${time} `) && (!isWhole || ready()),
      ),

    /** The thumb moves in every frame. Gives the mean seconds between pictures, and their median age. */
    async drag(slider, times) {
      const [moved, ages] = [new Map(), new Map()];
      const start = performance.now();
      for (const time of times) {
        slider.value = time;
        moved.set(time, performance.now());
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        const shown = await painted(() => Number(title().match(/time (\d+)/)[1]));
        if (moved.has(shown) && !ages.has(shown)) ages.set(shown, performance.now() - moved.get(shown));
      }
      const sorted = [...ages.values()].sort((one, other) => one - other);
      return [(performance.now() - start) / ages.size / 1000, sorted[ages.size >> 1] / 1000];
    },

    edit(field, value) {
      const drawn = () => ready()?.querySelector(".pdw-grid").innerHTML;
      const before = drawn();
      return seconds(
        () => {
          field.value = value;
          field.dispatchEvent(new Event("input"));
          field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
        },
        () => drawn() && drawn() !== before,
      );
    },

    /** The mean seconds of a frame, while the page scrolls through the whole grid. */
    async scroll() {
      const panels = [...document.querySelectorAll(".pdw-grid .pdw-panel")];
      const start = performance.now();
      for (let frame = 0; frame < 48; frame++) {
        panels[Math.floor((frame * panels.length) / 48)].scrollIntoView({ block: "nearest" });
        await painted();
      }
      return (performance.now() - start) / 48000;
    },

    firstPicture(source, panels) {
      const old = widget();
      jupyterapp.shell.currentWidget.content.model.sharedModel.cells[0].setSource(source);
      return seconds(
        () => jupyterapp.commands.execute("notebook:run-cell"),
        () => widget() !== old && widget()?.querySelectorAll(".pdw-panel svg.marks").length === panels,
      );
    },

    redraw(code) {
      const picture = () => document.querySelector(".vega-embed .marks");
      const old = picture();
      return seconds(
        () => jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({ code }),
        () => picture() && picture() !== old,
      );
    },
  };
}
