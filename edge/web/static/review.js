// Recent unknown and doubtful things, each named with a tap.

import { $, element, fill, setText, thumb, verdict } from "./dom.js";
import { askAbout, chips } from "./naming.js";
import { act, get, onChange, post, state, update } from "./server.js";
import { taught } from "./teaching.js";

export async function loadRecent() {
  update("recent", await get("recent"));
}

const dismiss = (recent) => act(() => post("dismiss", undefined, { recent }).then(loadRecent));

function teach(recent, label) {
  return act(async () => {
    const { warnings } = await post("teach", undefined, { label, recent });
    await loadRecent();
    return taught(label, warnings);
  });
}

function row(item) {
  const ask = async () => {
    const label = await askAbout(item, thumb({ recent: item.id }));
    if (label) teach(item.id, label);
  };
  const labels = state.gallery.changeable ? chips(item.matches, 2, (label) => teach(item.id, label)) : [];
  const other = element("button", { onclick: ask }, labels.length ? "Other…" : "Name it");
  const words = element(
    "p",
    { className: "clip" },
    element("b", {}, item.label === null ? "Unknown" : `${verdict(item)}?`),
    element("span", { className: "hint" }),
  );
  return element(
    "li",
    {},
    element(
      "button",
      { className: "tile", onclick: ask, "aria-label": "Show the nearest entries" },
      thumb({ recent: item.id }),
    ),
    element("div", { className: "grow" }, words, element("div", { className: "chips" }, ...labels, other)),
    element(
      "button",
      { className: "quiet icon", onclick: () => dismiss(item.id), "aria-label": "Dismiss" },
      $("naming-close").firstChild.cloneNode(true),
    ),
  );
}

const ago = (seconds) =>
  seconds < 60
    ? "just now"
    : seconds < 5400
      ? `${Math.round(seconds / 60)} min ago`
      : `${Math.round(seconds / 3600)} h ago`;

function draw() {
  const { recent, gallery, tab } = state;
  Object.assign($("waiting"), { hidden: !recent.length, textContent: recent.length });
  if (tab !== "review") return $("unsure").replaceChildren();
  $("dismiss-all").hidden = !recent.length;
  setText(
    $("review-hint"),
    recent.length
      ? "Tap the right name, and it learns from that view."
      : "Nothing is waiting. Whatever the camera is unsure of appears here.",
  );
  // The oldest is first, so that a new arrival never moves a button from under a finger.
  const items = [...recent].reverse();
  const rows = fill(
    $("unsure"),
    items,
    (item) => JSON.stringify([item.id, item.label, item.matches, gallery.labels.length]),
    row,
  );
  rows.forEach((node, at) => setText(node.querySelector(".hint"), ` · ${ago(items[at].seconds_ago)}`));
}

export function startReview() {
  $("dismiss-all").onclick = () => dismiss();
  onChange(["recent", "gallery", "tab"], draw);
}
