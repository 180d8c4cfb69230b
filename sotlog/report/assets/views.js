// Shows the view that the address names, and fills its widgets the first time.

const WIDGETS = {
  table: (element, data) => element.append(dataTable(data, element.dataset.label)),
  backward: (element, graphs) => element.append(...backwardGraphs(graphs)),
  timeline,
  bars: (element, charts) => barCharts(element, charts, element.dataset),
};
const tabs = [...document.querySelectorAll("nav a")];
const filling = new Map();
let visits = 0;

function partsOfAddress() {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return [""];
  }
}

function fill(element) {
  const { widget, pack } = element.dataset;
  if (!filling.has(element)) {
    element.setAttribute("aria-busy", "true");
    const filled = unpack(pack).then((data) => WIDGETS[widget](element, data));
    filling.set(element, filled.then(() => element.removeAttribute("aria-busy")));
  }
  return filling.get(element);
}

async function visit() {
  const number = ++visits;
  const { hash } = location;
  const [first, ...rest] = partsOfAddress();
  const named = document.getElementById(first === "subgraph" ? first : [first, ...rest].join("/"));
  const view = named?.closest(".view") ?? document.querySelector(".view");
  if (view.id === "subgraph") {
    const content = await subgraphView(view.dataset.run, rest);
    if (number !== visits) return;
    view.replaceChildren(...content);
  }
  for (const other of document.querySelectorAll(".view")) other.classList.toggle("current", other === view);
  for (const tab of tabs) {
    if (tab.hash === `#${view.dataset.tab ?? view.id}`) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  const target = named !== view && view.contains(named) ? named : null;
  (target ?? view.querySelector("h1")).focus({ preventScroll: true });
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
  await Promise.all([...view.querySelectorAll("[data-widget]")].map(fill));
  // The window may have changed while the view was hidden.
  for (const plot of view.querySelectorAll(".js-plotly-plot")) Plotly.Plots.resize(plot).catch(() => {});
  if (number === visits) document.body.dataset.shown = hash;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const search = event.key === "/" && document.querySelector(".current input");
  if (search) {
    event.preventDefault();
    search.focus();
  } else if (/^[1-9]$/.test(event.key)) {
    tabs[event.key - 1]?.click();
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const recolour = () => redraws.forEach((draw) => draw());

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === "dark" : prefersDark.matches) ? "light" : "dark";
  recolour();
});
prefersDark.addEventListener("change", recolour);
addEventListener("keydown", onKey);
addEventListener("hashchange", visit);
visit();
