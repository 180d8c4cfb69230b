// The timeline and the bar charts. Plotly is large, so it is unpacked when the first is opened.

const TIMELINE_KINDS = {
  compile: { lane: "compiles", colour: "accent", title: "compile" },
  recompile: { lane: "compiles", colour: "amber", title: "recompile" },
  step: { lane: "steps", colour: "grey", title: "step" },
  call: { lane: "calls", colour: "teal", title: "compiled call" },
  graph_break: { lane: "events", colour: "red", title: "graph break", symbol: "triangle-up" },
  fallback: { lane: "events", colour: "violet", title: "fallback", symbol: "diamond" },
  log: { lane: "events", colour: "amber", title: "warning or error", symbol: "circle" },
};
const LANES = ["steps", "calls", "compiles", "events"];
// Fitting a label into its bar is slow.
const MOST_LABELS = 60;

let plotlyLoaded;
const redraws = [];

// Plotly reads a few HTML tags in its texts.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);
const durationText = (seconds) => (seconds < 1 ? `${numberText(seconds * 1000)} ms` : `${numberText(seconds)} s`);

function colour(name) {
  const probe = document.body.appendChild(h("i", { style: `color: var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

// `figure` gives the traces and the layout. It is asked again when the colours change.
async function chart(parent, title, height, figure) {
  const element = h("div", { role: "img", "aria-label": title, style: `height: ${height}px` });
  parent.append(element);
  plotlyLoaded ??= unpackText("plotly").then((code) => document.head.append(h("script", {}, code)));
  await plotlyLoaded;
  function draw() {
    const [traces, { xaxis, yaxis, ...layout }] = figure();
    const axis = { gridcolor: colour("border"), zeroline: false, automargin: true };
    return Plotly.react(element, traces, {
      height,
      uirevision: "kept",
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      margin: { l: 10, r: 24, t: 34, b: 10 },
      legend: { orientation: "h", x: 0, xref: "container", y: 1, yref: "container", yanchor: "top" },
      hoverlabel: { align: "left", bgcolor: colour("surface"), bordercolor: colour("border"), font: { color: colour("text") } },
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    }, { displayModeBar: false, responsive: true, showTips: false });
  }
  redraws.push(draw);
  await draw();
  return element;
}

function figureIn(parent, title, ...more) {
  return parent.appendChild(h("figure", { class: "panel" }, h("figcaption", {}, title), more));
}

const labelledAxis = (labels) => ({
  tickvals: [...labels.keys()], ticktext: labels.map((label) => `${plain(label)} `),
  range: [labels.length - 0.4, -0.6], showgrid: false, fixedrange: true,
});

function hoverText({ kind, name, seconds, longest, merged, place, detail }) {
  const time = seconds != null && durationText(seconds) + (merged > 1 ? `, the longest ${durationText(longest)}` : "");
  const lines = [`${TIMELINE_KINDS[kind].title}: ${name}`, time, place, ...(detail.match(/.{1,70}(\s|$)|.{1,70}/g) ?? [])];
  return lines.filter(Boolean).map(plain).join("<br>");
}

function timelineTrace(marks) {
  const { colour: shade, title, symbol } = TIMELINE_KINDS[marks[0].kind];
  const of = (name) => marks.map((mark) => mark[name]);
  const trace = { name: title, y: of("lane"), hovertext: marks.map(hoverText), hoverinfo: "text", customdata: of("place") };
  if (marks[0].seconds == null) {
    return { ...trace, type: "scatter", mode: "markers", x: of("start"), marker: { color: colour(shade), symbol, size: 9 } };
  }
  const labelled = new Set(marks.toSorted((a, b) => b.seconds - a.seconds).slice(0, MOST_LABELS));
  // Neighbouring steps are told apart by their shade, and the outline keeps a short bar visible.
  const opacity = marks.map((_, index) => (index % 2 ? 0.72 : 1));
  return {
    ...trace, type: "bar", orientation: "h", base: of("start"), x: of("seconds"), width: 0.72,
    marker: { color: colour(shade), opacity, line: { color: colour(shade), width: 0.6 } },
    text: marks.map((mark) => (labelled.has(mark) ? plain(mark.name) : "")),
    textposition: "inside", insidetextanchor: "start", textangle: 0, textfont: { color: colour("surface"), size: 11 },
  };
}

async function timeline(parent, tracks) {
  const labels = [];
  const marks = tracks.flatMap((track) => LANES.flatMap((lane) => {
    const own = track.marks.filter((mark) => TIMELINE_KINDS[mark.kind].lane === lane);
    if (own.length) labels.push(tracks.length > 1 ? `${track.name} ${lane}` : lane);
    return own.map((mark) => ({ ...mark, lane: labels.length - 1 }));
  }));
  const groups = [...Map.groupBy(marks, (mark) => mark.kind + (mark.seconds == null)).values()];
  function move(shift, factor) {
    const [from, to] = element.layout.xaxis.range;
    const [middle, half] = [(from + to) / 2 + shift * (to - from), (factor * (to - from)) / 2];
    Plotly.relayout(element, { "xaxis.range": [middle - half, middle + half] });
  }
  parent.append(h("div", { class: "toolbar" },
    button("−", "Zoom out", () => move(0, 2)), button("+", "Zoom in", () => move(0, 0.5)),
    button("←", "Earlier", () => move(-0.4, 1)), button("→", "Later", () => move(0.4, 1)),
    button("All", "Show the whole run", () => Plotly.relayout(element, { "xaxis.autorange": true })),
    h("span", { class: "aside" }, "Drag to zoom. Click a compile or a break to see its line.")));
  const title = "Compiles and steps";
  const element = await chart(figureIn(parent, title), title, 84 + labels.length * (labels.length > 24 ? 18 : 34), () => [
    groups.map(timelineTrace),
    {
      barmode: "overlay", showlegend: true, uniformtext: { mode: "hide", minsize: 11 },
      xaxis: { ticksuffix: " s", exponentformat: "none" }, yaxis: labelledAxis(labels),
    },
  ]);
  element.on("plotly_click", ({ points: [{ customdata: place }] }) => {
    if (sourceLine(place)) location.hash = address("line", place);
  });
  await stepTimes(parent, tracks);
}

// A recompile, or a rank that lags, shows here as a peak.
async function stepTimes(parent, tracks) {
  const kind = tracks.some(({ marks }) => marks.some((mark) => mark.kind === "step")) ? "step" : "call";
  const series = tracks.map(({ name, marks }) => ({ name, marks: marks.filter((mark) => mark.kind === kind && mark.longest > 0) }));
  const longest = Math.max(...series.map(({ marks }) => marks.length));
  if (longest < 2) return;
  const times = series.flatMap(({ marks }) => marks.map((mark) => mark.longest));
  const scale = Math.max(...times) > 100 * Math.min(...times) ? { type: "log", dtick: 1 } : { rangemode: "tozero" };
  const title = `Time of each ${TIMELINE_KINDS[kind].title}`;
  await chart(figureIn(parent, title), title, 240, () => [
    series.map(({ name, marks }) => ({
      name, type: "scatter", mode: marks.length < 200 ? "lines+markers" : "lines", line: { width: 1.2 }, marker: { size: 5 },
      y: marks.map((mark) => mark.longest * 1000), x: marks.map((_, index) => index * marks[0].merged),
      hovertext: marks.map((mark) => `${name}, ${hoverText(mark)}`), hoverinfo: "text",
    })),
    {
      colorway: ["accent", "amber", "teal", "violet", "green", "red"].map(colour), showlegend: series.length > 1 && series.length <= 8,
      margin: { l: 10, r: 24, t: series.length > 1 ? 34 : 10, b: 10 },
      xaxis: { title: { text: `${kind}s since the start`, standoff: 4 }, tickformat: ",d", dtick: longest < 12 ? 1 : undefined },
      yaxis: { ticksuffix: " ms ", tickformat: ",~r", fixedrange: true, ...scale },
    },
  ]);
}

function barTrace(bars, side, name, unit) {
  const reach = (end) => bars.map((bar) => Math.abs((bar[`${side}_interval`]?.[end] ?? bar[side]) - bar[side]));
  const texts = bars.map((bar) => (bar[side] == null ? "" : numberText(bar[side])));
  const hasIntervals = bars.some((bar) => bar[`${side}_interval`]);
  return {
    type: "bar", orientation: "h", name: plain(name), y: [...bars.keys()], x: bars.map((bar) => bar[side]),
    marker: { color: colour(side === "a" ? "grey" : "accent") },
    text: hasIntervals ? [] : texts, textposition: "outside", cliponaxis: false, constraintext: "none", textfont: { size: 11 },
    hovertext: bars.map((bar, index) => plain(`${bar.name} in ${name}: ${texts[index]} ${unit}`)), hoverinfo: "text",
    error_x: { visible: hasIntervals, array: reach(1), arrayminus: reach(0), color: colour("text"), thickness: 1, width: 3 },
  };
}

async function barCharts(parent, charts, names) {
  parent.classList.add("charts");
  const figures = charts.map(({ title, bars, total }) =>
    figureIn(parent, title, total > bars.length && h("span", { class: "aside" }, `The first ${bars.length} of ${numberText(total)}`)));
  for (const [index, { title, unit, bars }] of charts.entries()) {
    await chart(figures[index], title, 92 + 36 * bars.length, () => [
      ["a", "b"].map((side) => barTrace(bars, side, names[side], unit)),
      {
        barmode: "group", bargap: 0.25, xaxis: { title: { text: unit, standoff: 4 }, fixedrange: true, rangemode: "tozero" },
        yaxis: labelledAxis(bars.map((bar) => shortened(bar.name, 32))),
      },
    ]);
  }
}
