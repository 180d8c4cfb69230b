// A table that can be sorted and searched. Only some of its rows are elements at a time.

const TABLE_PAGE = 200;
const LENGTHY = 40;
const LEVELS = ["debug", "info", "warning", "error", "critical"];
const COLUMN_TITLES = {
  op_num: "ops", run_ms: "time, ms", steady_ms: "per call, ms", compile_ms: "compile, ms", place: "at",
};
const CELL_STYLES = {
  message: "mono long", expression: "mono long", value: "mono long", key: "mono", place: "mono origin",
  time: "mono brief", level: "brief", outcome: "brief", change: "brief", source: "brief",
  fingerprint: "mono brief",
};

function tableCell(column, value) {
  if (typeof value === "number") {
    return h("td", { class: "number" }, Number.isInteger(value) ? String(value) : numberText(value));
  }
  if (value == null) return h("td");
  const isSubgraph = column === "subgraph";
  const kind = [...LEVELS, "failed", "added", "removed"].includes(value) ? value : "";
  const content = isSubgraph ? h("a", { href: address("subgraph", value) }, value)
    : column === "place" ? placeLink(value) : value;
  return h("td", { class: `${CELL_STYLES[column] ?? (value.length > LENGTHY ? "lengthy" : "")} ${kind}` }, content);
}

function sortedBy(items, keys, sign = 1) {
  const words = new Intl.Collator("en", { numeric: true });
  function order(a, b) {
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (typeof a === "number" ? a - b : words.compare(a, b));
  }
  return [...items.keys()].sort((i, j) => order(keys[i], keys[j])).map((at) => items[at]);
}

// A menu for a column with few values. For `level` it keeps the graver ones too.
function columnFilter({ columns, rows }, column, onchange) {
  const index = columns.indexOf(column);
  const found = new Set(rows.map((row) => row[index]).filter((value) => value != null));
  const isLevel = column === "level";
  const values = isLevel ? LEVELS.filter((level) => found.has(level)) : sortedBy([...found], [...found]);
  if (values.length < (isLevel ? 1 : 2)) return null;
  const label = (value) => (isLevel ? `${value} and graver` : `${column} ${value}`);
  const menu = h("select", { "aria-label": column, onchange },
    h("option", {}, `any ${column}`), values.map((value) => h("option", {}, label(value))));
  const keeps = (row) => {
    const wanted = values[menu.selectedIndex - 1];
    if (wanted === undefined) return true;
    return isLevel ? LEVELS.indexOf(row[index]) >= LEVELS.indexOf(wanted) : row[index] === wanted;
  };
  return { menu, keeps };
}

function dataTable(data, label) {
  const { columns } = data;
  const filled = [...columns.keys()].filter((index) => data.rows.some((row) => row[index] != null));
  const texts = new Map();
  let rows = data.rows;
  let matching = [];

  const body = h("tbody");
  const status = h("span", { class: "aside", role: "status" });
  const more = h("button", { type: "button", class: "more", onclick: () => extend(5 * TABLE_PAGE) }, "Show more");
  const search = h("input", { type: "search", placeholder: `Search ${label}`, "aria-label": `Search ${label}`, oninput: refresh });
  const filters = ["level", "source", "rank"].map((name) => columnFilter(data, name, refresh)).filter(Boolean);
  const headers = filled.map(header);

  function header(index) {
    const isNumber = data.rows.some((row) => typeof row[index] === "number");
    const cell = h("th", { scope: "col", class: isNumber && "number" },
      h("button", { type: "button", onclick: sort }, COLUMN_TITLES[columns[index]] ?? columns[index]));
    function sort() {
      const before = cell.getAttribute("aria-sort");
      const descends = before ? before === "ascending" : isNumber;
      for (const other of headers) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", descends ? "descending" : "ascending");
      const keys = data.keys[columns[index]] ?? data.rows.map((row) => row[index]);
      rows = sortedBy(data.rows, keys, descends ? -1 : 1);
      refresh();
    }
    return cell;
  }

  function textOf(row) {
    if (!texts.has(row)) texts.set(row, row.join("\n").toLowerCase());
    return texts.get(row);
  }

  function refresh() {
    const wanted = search.value.trim().toLowerCase();
    matching = rows.filter((row) => filters.every(({ keeps }) => keeps(row)) && (!wanted || textOf(row).includes(wanted)));
    const total = `${numberText(rows.length)} ${rows.length === 1 ? label.replace(/s$/, "") : label}`;
    status.textContent = matching.length < rows.length ? `${numberText(matching.length)} of ${total}` : total;
    body.replaceChildren();
    extend(TABLE_PAGE);
  }

  function extend(count) {
    const next = matching.slice(body.rows.length, body.rows.length + count);
    body.append(...next.map((row) => h("tr", {}, filled.map((index) => tableCell(columns[index], row[index])))));
    more.hidden = body.rows.length === matching.length;
  }

  refresh();
  return h("div", {},
    h("div", { class: "toolbar" }, search, filters.map(({ menu }) => menu), status),
    h("div", { class: "table" }, h("table", {}, h("thead", {}, h("tr", {}, headers)), body)),
    more);
}
