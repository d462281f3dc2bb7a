// Making elements. Text only ever goes in as text, so no label can become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-")) made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children);
  return made;
}

/** Writing the same text again would make a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Give a list one child for each item. A child whose key is unchanged stays, and so keeps its focus and picture. */
export function fill(list, items, keyOf, make) {
  const old = new Map([...list.children].map((child) => [child.key, child]));
  const children = items.map((item, at) => {
    const key = keyOf(item, at);
    return old.get(key) ?? Object.assign(make(item), { key });
  });
  for (const child of old.values()) if (!children.includes(child)) child.remove();
  children.forEach((child, at) => list.children[at] === child || list.insertBefore(child, list.children[at] ?? null));
  return children;
}

export function place(node, [left, top, right, bottom]) {
  const sides = { left, top, ...(right === undefined ? {} : { width: right - left, height: bottom - top }) };
  for (const [side, fraction] of Object.entries(sides)) node.style[side] = `${100 * fraction}%`;
}

export const thumb = (query) =>
  element("img", { className: "thumb", alt: "", loading: "lazy", src: `api/picture?${new URLSearchParams(query)}` });

/** An entry that edge-export built keeps no picture, and is shown by its name. */
export const entryThumb = ({ name, pictured }) =>
  pictured ? thumb({ name }) : element("div", { className: "thumb" }, name.split("/").pop());

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const verdict = ({ label, confidence }) => (label === null ? "Unknown" : `${label} ${percent(confidence)}`);
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
