// Making elements and reading packs. Recorded text only ever becomes a text node.

function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const button = (text, label, onclick) =>
  h("button", { type: "button", "aria-label": label, title: label, onclick }, text);

const address = (...parts) =>
  "#" + parts.map((part) => encodeURIComponent(part).replaceAll("%3A", ":")).join("/");

const sourceLine = (place) => document.getElementById(`line/${place}`);

const placeLink = (place) =>
  sourceLine(place) ? h("a", { href: address("line", place) }, place) : place;

function numberText(value) {
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

async function unpackText(name) {
  const packed = atob(document.getElementById(`pack/${name}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

const unpacked = new Map();

// Null for a pack that was left out of the page.
function unpack(name) {
  if (!unpacked.has(name)) {
    const isThere = document.getElementById(`pack/${name}`);
    unpacked.set(name, isThere ? unpackText(name).then(JSON.parse) : Promise.resolve(null));
  }
  return unpacked.get(name);
}
