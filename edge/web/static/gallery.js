// The gallery's labels, and the pictures of one, to rename, move or remove.

import { $, counted, element, entryThumb, fill, setText } from "./dom.js";
import { askName } from "./naming.js";
import { act, get, onChange, post, state } from "./server.js";
import { addPhotos } from "./teaching.js";

const PAGE = 60;
const NO_LABEL = "No label";

let opened; // a label, null for the entries that have none, or undefined
let entries = [];
let most = PAGE;
const selected = new Set();

export const openLabel = () => (state.tab === "gallery" ? opened : undefined);

async function open(label) {
  [opened, entries, most] = [label, [], PAGE];
  selected.clear();
  await load();
  $(label === undefined ? "tab-gallery" : "back").focus();
}

async function load() {
  if (state.tab !== "gallery") return;
  if (!state.gallery.labels.some(({ label }) => label === opened)) opened = undefined;
  entries = opened === undefined ? [] : await get("entries", { label: opened }).catch(() => entries);
  for (const name of selected) if (!entries.some((entry) => entry.name === name)) selected.delete(name);
  draw();
}

function labelTile({ label, entries: count, cover }) {
  const picture = entryThumb({ name: cover ?? "No picture kept", pictured: cover });
  const words = [
    element("span", { className: "clip" }, label ?? NO_LABEL),
    element("small", {}, counted(count, "picture")),
  ];
  return element("li", {}, element("button", { className: "tile", onclick: () => open(label) }, picture, ...words));
}

function entryTile(entry) {
  const onclick = () => {
    if (!selected.delete(entry.name)) selected.add(entry.name);
    draw();
  };
  return element(
    "li",
    {},
    element("button", { className: "tile", title: entry.name, "aria-label": entry.name, onclick }, entryThumb(entry)),
  );
}

function draw() {
  const { labels, entries: total } = state.gallery;
  const isOpen = opened !== undefined;
  const wanted = $("filter").value.trim().toLowerCase();
  const found = labels.filter(({ label }) => (label ?? NO_LABEL).toLowerCase().includes(wanted));
  $("overview").hidden = isOpen;
  $("opened").hidden = !isOpen;
  $("more").hidden = (isOpen ? entries : found).length <= most;
  $("filter").hidden = labels.length <= 12 && !wanted;
  $("no-labels").hidden = total > 0;
  setText(
    $("holdings"),
    total
      ? `${counted(labels.filter(({ label }) => label).length, "label")}, ${counted(total, "picture")}`
      : "Nothing taught yet",
  );
  fill($("label-tiles"), found.slice(0, most), (item) => JSON.stringify(item), labelTile);
  const tiles = fill($("entry-tiles"), entries.slice(0, most), ({ name }) => name, entryTile);
  tiles.forEach((tile) => tile.firstChild.setAttribute("aria-pressed", selected.has(tile.key)));
  setText($("opened-name"), opened ?? NO_LABEL);
  setText($("move"), selected.size ? `Move ${selected.size}` : "Rename");
  setText($("remove"), selected.size ? `Remove ${selected.size}` : "Remove all");
}

/** The selected pictures, or else all that are open. */
const chosen = () =>
  selected.size ? { names: [...selected] } : opened ? { label: opened } : { names: entries.map(({ name }) => name) };

async function move() {
  const [which, count] = [chosen(), selected.size];
  const to = await askName(
    count
      ? { title: `Move ${counted(count, "picture")} to`, verb: "Move", except: opened }
      : {
          title: `Rename ${opened ?? "these"}`,
          text: "Another label's name joins the two.",
          verb: "Rename",
          value: opened ?? "",
        },
  );
  if (!to || to === opened) return;
  const moved = await act(async () => {
    await post("relabel", { ...which, to });
    return count ? `Moved ${counted(count, "picture")} to ${to}.` : `Renamed to ${to}.`;
  });
  if (moved && !count) open(to);
}

export function startGallery() {
  $("back").onclick = () => open(undefined);
  $("filter").oninput = draw;
  $("more").onclick = () => {
    most += PAGE;
    draw();
  };
  $("more-photos").onclick = () => addPhotos(opened);
  $("move").onclick = move;
  $("remove").onclick = () =>
    act(async () => `Removed ${counted((await post("remove", chosen())).names.length, "picture")}.`);
  onChange(["gallery", "tab"], load);
}
