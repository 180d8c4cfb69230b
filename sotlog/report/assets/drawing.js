// A graph that Graphviz has drawn, with zoom.

// Returns the element, and by number the element of each node.
function drawingOf({ svg, cut }, label) {
  const canvas = h("div", { class: "canvas", tabindex: 0, role: "img", "aria-label": label });
  canvas.innerHTML = svg; // Graphviz has escaped the labels.
  const picture = canvas.querySelector("svg");
  const natural = 1.15 * picture.viewBox.baseVal.width;
  const nodes = new Map();
  for (const title of picture.querySelectorAll("title")) {
    if (title.parentNode.matches(".node")) nodes.set(Number(title.textContent.slice(1)), title.parentNode);
    title.remove();
  }
  picture.removeAttribute("height");
  // It fits if it can, but stays large enough to be read.
  picture.style.width = `clamp(${0.7 * natural}px, 100%, ${natural}px)`;

  function resize(width) {
    const factor = width / picture.getBoundingClientRect().width;
    const [x, y] = [canvas.scrollLeft + canvas.clientWidth / 2, canvas.scrollTop + canvas.clientHeight / 2];
    picture.style.width = `${width}px`;
    canvas.scrollTo(x * factor - canvas.clientWidth / 2, y * factor - canvas.clientHeight / 2);
  }
  const zoom = (factor) => () => resize(picture.getBoundingClientRect().width * factor);
  const element = h("div", { class: "drawing" },
    cut && h("p", { class: "notice" }, cut),
    canvas,
    h("div", { class: "toolbar" },
      button("−", "Zoom out", zoom(1 / 1.4)),
      button("+", "Zoom in", zoom(1.4)),
      button("Fit", "Fit the width", () => resize(Math.min(natural, canvas.clientWidth - 20)))));
  // A wide graph may have nothing in its top left corner.
  requestAnimationFrame(() => reveal(picture.querySelector(".node.op"), canvas));
  return { element, canvas, nodes };
}

// Scrolls that box alone, and only if the element is out of sight.
function reveal(element, box) {
  if (!element) return;
  const [inner, outer] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.right < outer.left || inner.left + 40 > outer.right) box.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

function backwardGraphs(graphs) {
  return graphs.flatMap((graph, index) => {
    const title = `Graph ${index + 1}: ${graph.nodes} nodes` + (graph.step == null ? "" : `, first in step ${graph.step}`);
    const { element, nodes } = drawingOf(graph, title);
    element.classList.add("panel");
    for (const [number, place] of graph.places.entries()) {
      if (sourceLine(place)) nodes.get(number).addEventListener("click", () => { location.hash = address("line", place); });
    }
    return [h("h2", {}, title), element];
  });
}
