// Recent unknown and doubtful things, each named with a tap.

import { $, button, element, fill, setText, thumb, verdict } from "./dom.js";
import { askAbout, chips, notThis } from "./naming.js";
import { taught } from "./photos.js";
import { act, fetchView, get, post } from "./server.js";
import { onChange, state, update } from "./state.js";

export async function loadRecent() {
  update("recent", await get("recent"));
}

/** Only those that the person has seen, since more may have come. */
const dismiss = (items) =>
  act(() => Promise.all(items.map(({ id }) => post("dismiss", undefined, { recent: id }))).then(loadRecent));

/** which: the query that names the thing. */
const teach = (which, label) =>
  act(async () => {
    const { names } = await post("teach", undefined, { label, ...which });
    await loadRecent();
    return taught(names, "view");
  });

/** The row may leave the list while its name is typed, so its picture is fetched first. */
async function ask(item) {
  let still;
  const fetch = async () => void (still = await fetchView("still", { recent: item.id }, { method: "POST" }));
  if (!(await act(fetch))) return;
  still.bitmap.close();
  const label = await askAbout(item, thumb({ recent: item.id }));
  if (label) teach({ still, at: item.centre }, label);
}

function row(item) {
  const own = typeof state.job.review === "function" && state.job.review;
  const open = () => (own || ask)(item);
  const canTeach = state.gallery.changeable && !own && !item.partial;
  const choose = (label) => teach({ recent: item.id }, label);
  const labels = canTeach ? chips(item.matches, 2, choose) : [];
  const other = button(labels.length ? "Other…" : "Name it", open);
  const title = element("b", {}, item.label === null ? "Unknown" : `${verdict(item)}?`);
  return element(
    "li",
    {},
    button(thumb({ recent: item.id }), open, { className: "tile", "aria-label": "Show the nearest entries" }),
    element(
      "div",
      { className: "grow" },
      element("p", { className: "name" }, title, element("span", { className: "hint" })),
      element("div", { className: "chips" }, ...labels, other, ...(canTeach ? notThis(choose) : [])),
    ),
    button("", () => dismiss([item]), { icon: "close", className: "quiet icon", "aria-label": "Dismiss" }),
  );
}

const ago = (seconds) =>
  seconds < 60
    ? "just now"
    : seconds < 5400
      ? `${Math.round(seconds / 60)} min ago`
      : `${Math.round(seconds / 3600)} h ago`;

const WORDS = {
  title: "Unknown and doubtful",
  hint: "Tap the right name, and it learns from that view.",
  empty: "Whatever the camera is unsure of appears here.",
};

function draw() {
  const { recent, gallery, tab } = state;
  Object.assign($("waiting"), { hidden: !recent.length, textContent: recent.length });
  if (tab !== "review" || !state.job) return $("unsure").replaceChildren();
  $("dismiss-all").hidden = !recent.length;
  const words = state.job.reviewWords ?? WORDS;
  setText($("review-title"), words.title);
  setText($("review-hint"), recent.length ? words.hint : `Nothing is waiting. ${words.empty}`);
  // The oldest is first, so that a new arrival never moves a button from under a finger.
  const items = [...recent].reverse();
  const rows = fill(
    $("unsure"),
    items,
    (item) => JSON.stringify([item.id, item.label, item.matches, gallery.labels.map(({ label }) => label)]),
    row,
  );
  rows.forEach((node, at) => setText(node.querySelector(".hint"), ` · ${ago(items[at].seconds_ago)}`));
}

export function startReview() {
  $("dismiss-all").onclick = () => dismiss(state.recent);
  onChange(["recent", "gallery", "tab", "job"], draw);
}
