// Making elements. Text only ever goes in as text, so no label can become markup.

const SVG = "http://www.w3.org/2000/svg";
const SETTLING = 400; // milliseconds in which a person cannot yet have seen that a row has moved

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children);
  return made;
}

export function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** path: the name of a symbol in index.html, or a path's data in a square of 24. */
export const icon = (path) =>
  svg("svg", { viewBox: "0 0 24 24" }, $(`i-${path}`) ? svg("use", { href: `#i-${path}` }) : svg("path", { d: path }));

/** needs: any of "camera", "picture" and "changes". Without them the button is disabled, or hidden if they cannot come. */
export function button(text, onclick, { icon: path, needs = "", ...properties } = {}) {
  const all = { type: "button", onclick: () => onclick(), "data-needs": needs, ...properties };
  return element("button", all, ...(path ? [icon(path)] : []), text);
}

export const row = (...children) => element("div", { className: "row" }, ...children);
export const hint = (text = "") => element("p", { className: "hint" }, text);
export const card = (title, ...children) =>
  element("div", { className: "card" }, typeof title === "string" ? element("h2", {}, title) : title, ...children);

/** The node, with a function that is called whenever the state changes, for as long as the node is on the page. */
export function drawn(node, draw) {
  node.classList.add("drawn");
  return Object.assign(node, { draw: () => draw(node) });
}

/** Writing the same text again would make a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Give a list one child for each item. A child whose key is unchanged stays, and so keeps its focus and picture.
 * A list whose children have just moved takes no tap, since that was aimed at what lay there before. */
export function fill(list, items, keyOf, make) {
  const before = [...list.children];
  const old = new Map(before.map((child) => [child.key, child]));
  const children = items.map((item, at) => {
    const key = keyOf(item, at);
    const child = old.get(key) ?? Object.assign(make(item), { key });
    old.delete(key);
    return child;
  });
  const kept = new Set(children);
  for (const child of before) if (!kept.has(child)) child.remove();
  children.forEach((child, at) => list.children[at] === child || list.insertBefore(child, list.children[at] ?? null));
  if (!list.closest(".stage") && before.some((child, at) => children[at] && children[at] !== child)) {
    list.classList.add("settling");
    clearTimeout(list.settled);
    list.settled = setTimeout(() => list.classList.remove("settling"), SETTLING);
  }
  return children;
}

export function place(node, [left, top, right, bottom]) {
  const sides = { left, top, ...(right === undefined ? {} : { width: right - left, height: bottom - top }) };
  for (const [side, fraction] of Object.entries(sides)) node.style[side] = `${100 * fraction}%`;
}

export const thumb = (query) =>
  element("img", { className: "thumb", alt: "", loading: "lazy", src: `api/picture?${new URLSearchParams(query)}` });

/** picture: a checksum, since a name can be used again. An entry that keeps no picture is shown by its name. */
export const entryThumb = ({ name, picture }) =>
  picture ? thumb({ name, picture }) : element("div", { className: "thumb" }, name.split("/").pop());

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const verdict = ({ label, confidence }) => (label === null ? "Unknown" : `${label} ${percent(confidence)}`);
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
