// Reads a panel as a person would: each mark's place on the page, against the labels of the axes.
(panel) => {
  const all = (selector) => [...panel.querySelectorAll(selector)];
  const onPage = (element, x = 0, y = 0) => {
    const point = new DOMPoint(x, y).matrixTransform(element.getScreenCTM());
    return [point.x, point.y];
  };
  const corners = (path) =>
    [...(path.getAttribute("d") ?? "").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) => onPage(path, +x, +y));
  const byPlace = (one, other) => one[1] - other[1];
  // Vega rounds a tick to a whole pixel, and then shifts its axis by half a pixel.
  const ticks = (selector, along) => {
    const axis = all(".role-axis").find((own) => own.querySelector(selector));
    const lines = [...(axis?.querySelectorAll(selector) ?? [])];
    const texts = all(".role-axis-label").find(
      (own) => Boolean(own.closest(".role-axis").querySelector(".role-axis-tick")) === (along === 0),
    );
    return lines.map((line, at) => [texts.children[at].textContent, onPage(line)[along] - 0.5]).sort(byPlace);
  };
  const symbols = all(".role-mark.mark-symbol path").filter((own) => own.getAttribute("fill") !== "transparent");
  return {
    xTicks: ticks(".role-axis-tick line", 0),
    yTicks: ticks(".role-axis-grid line", 1),
    lines: all(".role-mark.mark-line path").map((path) => ({
      corners: corners(path),
      colour: path.getAttribute("stroke"),
      dash: path.getAttribute("stroke-dasharray"),
    })),
    ribbons: all(".role-mark.mark-area path").map(corners),
    points: symbols.map((path) => ({ place: onPage(path), colour: path.getAttribute("fill") })),
    lit: all(".pdw-lit").flatMap(corners),
  };
}
