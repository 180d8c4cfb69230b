// One subgraph in two panes. Picking a line or a node in one marks what belongs to it in the other.
// A pane's content is `{element, box, items}`, and each item `{element, places, keys}`.

const DRAWING = "drawing:";
// From the closest tie to the loosest. The first that finds anything counts.
const TIES = [
  [(item) => item.keys.filter((key) => key.startsWith("op ")), "op"],
  [(item) => item.keys.filter((key) => key.startsWith("lowered ")), "lowered op"],
  [(item) => item.keys.filter((key) => key.startsWith("captured ")), "captured op"],
  [(item) => item.places, "source line"],
];

const quoted = (word) => (/^[\w./]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
const message = (text, command) => ({ element: h("div", {}, h("p", { class: "empty" }, text, h("code", {}, command))), items: [] });

function listing(rows, items) {
  const element = h("div", { class: "code listing", tabindex: 0, role: "group" });
  for (const row of rows) if (row) element.append(row);
  return { element, box: element, items };
}

function itemOf(element, stage, [, places, keys, position]) {
  return { element, places, keys: position == null ? keys : [`op ${stage} ${position}`, ...keys] };
}

function stageContent({ stage, lines, shortened }) {
  const rows = [shortened && h("p", { class: "notice" }, shortened)];
  let before;
  const items = lines.map((line, index) => {
    const [tokens, places, , position] = line;
    if (position != null && places[0] && places[0] !== before) rows.push(h("div", { class: "place" }, placeLink(places[0])));
    before = places[0];
    const indent = position == null ? 0 : tokens[0][1].length;
    const element = h("div", { class: "line", style: indent > 0 && `--indent: ${indent}ch` },
      h("span", { class: "gutter" }, index + 1),
      h("span", { class: "text" }, tokens.map(([role, text]) => (role ? h("span", { class: role }, text) : text))));
    rows.push(element);
    return itemOf(element, stage, line);
  });
  const content = listing(rows, items);
  // Code is hard to read without its indentation.
  content.element.classList.toggle("unwrapped", lines[0]?.[3] == null);
  return content;
}

// Those that print and draw its IR. With `sql`, `sotlog ir` would find a namesake instead.
function commandsFor(run, name, sql) {
  const print = sql ? `sotlog query --run ${run} ${quoted(sql)}` : `sotlog ir ${run} ${quoted(name)}`;
  return { print, draw: (stage) => !sql && `${print} --stage ${stage} -o graph.svg` };
}

function drawingContent(stage, name, commands) {
  const command = commands.draw(stage.stage);
  if (!stage.svg) return message(`This drawing was left out.${command ? " To make it: " : ""}`, command);
  const { element, canvas, nodes } = drawingOf(stage, `The ops of ${name}`);
  const drawn = stage.lines.filter((line) => nodes.has(line[3]));
  return { element, box: canvas, items: drawn.map((line) => itemOf(nodes.get(line[3]), stage.stage, line)) };
}

// The functions that its ops came from, copied from the view of the source.
function sourceContent(stages, own) {
  const places = new Set([own, ...stages.flatMap(({ lines }) => lines.flatMap((line) => line[1]))]);
  const functions = new Set([...places].map((place) => sourceLine(place)?.parentNode).filter(Boolean));
  if (!functions.size) return message("Its source is not on this page.");
  const items = [];
  const rows = [...functions].flatMap((original) => {
    const copy = original.cloneNode(true);
    for (const element of copy.querySelectorAll(".line")) {
      items.push({ element, places: [element.id.replace("line/", "")], keys: [] });
      element.querySelector(".margin")?.remove();
      element.removeAttribute("id");
      element.removeAttribute("tabindex");
    }
    return [h("div", { class: "piece" }, original.parentNode.querySelector("h2").textContent), ...copy.children];
  });
  return listing(rows, items);
}

function guardsContent({ columns, rows }) {
  const [expression, place, outcome] = ["expression", "place", "outcome"].map((name) => columns.indexOf(name));
  const items = rows.map((row, index) => ({
    element: h("div", { class: row[outcome] ? "line marked failed" : "line" },
      h("span", { class: "gutter" }, row[outcome] ?? index + 1), h("span", { class: "text" }, row[expression])),
    places: row[place] ? [row[place]] : [],
    keys: [],
  }));
  const note = rows.some((row) => row[outcome]) && h("p", { class: "notice" }, "Those that failed belong to earlier versions, and caused this compile.");
  return listing([note, ...items.map((item) => item.element)], items);
}

class Pane {
  constructor(label, choices, chosen, onchange) {
    this.choices = choices;
    this.status = h("span", { class: "aside", role: "status" });
    this.menu = h("select", { "aria-label": label, onchange: () => { this.fill(); onchange(); } },
      [...choices].map(([value, { title }]) => h("option", { value, selected: value === chosen }, title)));
    this.element = h("div", { class: "pane panel" }, h("div", { class: "toolbar" }, this.menu, this.status), h("div"));
    this.fill();
  }

  fill() {
    const { element, box, items } = this.choices.get(this.menu.value).content();
    Object.assign(this, { box, items, picked: null });
    this.element.lastChild.replaceWith(element);
    this.mark([], "related");
    const byElement = new Map(items.map((item) => [item.element, item]));
    box?.addEventListener("click", ({ target }) => this.pick(byElement.get(target.closest(".line, .node"))));
    box?.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.pick(items[items.indexOf(this.picked) + step]);
    });
    if (this.other?.picked) this.follow(this.other.picked);
  }

  mark(items, how, status = "") {
    for (const old of this.element.querySelectorAll(".related, .selected")) old.classList.remove("related", "selected");
    for (const { element } of items) element.classList.add(how);
    reveal(items[0]?.element, this.box);
    this.status.textContent = status;
  }

  pick(item) {
    if (!item) return;
    this.picked = item;
    this.mark([item], "selected");
    this.other.follow(item);
  }

  follow(picked) {
    this.picked = null;
    for (const [tiesOf, words] of TIES) {
      const wanted = new Set(tiesOf(picked));
      const related = wanted.size ? this.items.filter((item) => tiesOf(item).some((tie) => wanted.has(tie))) : [];
      if (related.length) return this.mark(related, "related", `${related.length} marked, by ${words}`);
    }
    this.mark([], "related", "No known counterpart");
  }
}

function paneChoices(facts, stages, guards, commands) {
  const name = facts.subgraph;
  const choices = new Map();
  for (const stage of stages) {
    choices.set(stage.stage, { title: stage.stage, content: () => stageContent(stage) });
    if (stage.has_drawing) {
      choices.set(DRAWING + stage.stage, { title: `${stage.stage}, drawn`, content: () => drawingContent(stage, name, commands) });
    }
  }
  if (!stages.length) {
    choices.set("ir", { title: "IR", content: () => message("Its IR is not on this page. If it was recorded: ", commands.print) });
  }
  choices.set("source", { title: "Source", content: () => sourceContent(stages, facts.place) });
  const rows = guards.rows.filter((row) => row[guards.columns.indexOf("subgraph")] === name);
  if (rows.length) choices.set("guards", { title: `Guards (${rows.length})`, content: () => guardsContent({ ...guards, rows }) });
  return choices;
}

async function subgraphView(run, [name, left, right]) {
  const [table, stages, guards, queries] = await Promise.all(["subgraphs", `subgraph/${name}`, "guards", "ir queries"].map(unpack));
  const title = h("h1", { tabindex: -1 }, h("a", { href: "#subgraphs" }, "Subgraphs"), " / ", name);
  const row = table.rows.find(([id]) => id === name);
  if (!row) return [title, message("The page has no subgraph of that name.").element];
  const facts = Object.fromEntries(table.columns.map((column, index) => [column, row[index]]));
  const choices = paneChoices(facts, stages ?? [], guards, commandsFor(run, name, Object.hasOwn(queries, name) && queries[name]));
  const known = (wanted, otherwise) => (choices.has(wanted) ? wanted : otherwise);
  function keepInAddress() {
    history.replaceState(null, "", address("subgraph", name, ...panes.map((pane) => pane.menu.value)));
    document.body.dataset.shown = location.hash;
  }
  const panes = [
    new Pane("Left pane", choices, known(left, "captured"), keepInAddress),
    new Pane("Right pane", choices, known(right, "source"), keepInAddress),
  ];
  [panes[0].other, panes[1].other] = [panes[1], panes[0]];
  panes[0].status.textContent = "Pick a line, or use ↑ and ↓";
  const fact = ([column, value]) => h("div", {}, h("dt", {}, COLUMN_TITLES[column] ?? column),
    h("dd", {}, column === "place" ? placeLink(value) : typeof value === "number" ? numberText(value) : value));
  return [
    title,
    h("dl", { class: "facts" }, Object.entries(facts).slice(1).filter(([, value]) => value != null).map(fact)),
    h("div", { class: "panes" }, panes.map((pane) => pane.element)),
  ];
}
