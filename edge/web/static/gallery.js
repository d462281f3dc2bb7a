// The gallery's labels, and the pictures of one, to rename, move or remove.

import { $, counted, element, entryThumb, fill, setText } from "./dom.js";
import { keepFocus } from "./guards.js";
import { askName, confirm } from "./naming.js";
import { addPhotos } from "./photos.js";
import { act, get, post } from "./server.js";
import { drawButtons } from "./stage.js";
import { onChange, state, titleOf } from "./state.js";

const PAGE = 60;
const NO_LABEL = "No label";

let opened; // a label, null for the entries that have none, or undefined
let entries = [];
let most = PAGE;
let revision; // of the gallery that the entries are of
const selected = new Set();

/** A name can be used again, for another picture. */
const keyOf = ({ name, picture }) => `${name} ${picture}`;

async function open(label) {
  [opened, entries, most] = [label, [], PAGE];
  selected.clear();
  await load();
  $(label === undefined ? "tab-gallery" : "back").focus();
}

async function load() {
  if (state.tab !== "gallery") return;
  if (!state.gallery.labels.some(({ label }) => label === opened)) opened = undefined;
  const [label, seen] = [opened, state.gallery.revision];
  const found = label === undefined ? [] : await get("entries", { label }).catch(() => null);
  if (!found || label !== opened || seen !== state.gallery.revision) return;
  [entries, revision] = [found, seen];
  const keys = new Set(entries.map(keyOf));
  for (const key of selected) if (!keys.has(key)) selected.delete(key);
  draw();
}

function labelTile({ label, entries: count, cover, left_out: fared }) {
  const picture = entryThumb(cover ?? { name: "No picture kept" });
  const words = [
    element("span", { className: "name" }, titleOf(label) ?? NO_LABEL),
    element("small", {}, counted(count, "picture")),
  ];
  if (fared?.tested) {
    const title = "Each picture is left out in turn, and asked as if it were new.";
    const mistake = fared.times ? `, ${fared.times} taken for ${titleOf(fared.taken_for)}` : "";
    words.push(element("small", { title }, `${fared.right} of ${fared.tested} right${mistake}`));
  }
  return element("li", {}, element("button", { className: "tile", onclick: () => open(label) }, picture, ...words));
}

function entryTile(entry) {
  const onclick = () => {
    if (!selected.delete(keyOf(entry))) selected.add(keyOf(entry));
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
  setText($("advice"), state.gallery.advice.slice(0, 3).join(" "));
  $("advice").hidden = !state.gallery.advice.length;
  fill($("label-tiles"), found.slice(0, most), (item) => JSON.stringify(item), labelTile);
  const tiles = fill($("entry-tiles"), entries.slice(0, most), keyOf, entryTile);
  tiles.forEach((tile) => tile.firstChild.setAttribute("aria-pressed", selected.has(tile.key)));
  setText($("opened-name"), titleOf(opened) ?? NO_LABEL);
  setText($("move"), selected.size ? `Move ${selected.size}` : "Rename");
  setText($("remove"), selected.size ? `Remove ${selected.size}` : "Remove all");
  drawButtons($("entry-actions"), selected.size ? state.job?.entryActions?.(selectedNames()) : {}, 0);
  keepFocus();
}

const selectedNames = () => entries.filter((entry) => selected.has(keyOf(entry))).map(({ name }) => name);

/** The selected pictures, or else all that are open. The server refuses them if the gallery has changed since. */
function chosen() {
  const all = opened ? { label: opened } : { names: entries.map(({ name }) => name) };
  return [selected.size ? { names: selectedNames() } : all, { revision }];
}

async function move() {
  const [[which, seen], count] = [chosen(), selected.size];
  const text = "Another label's name joins the two.";
  const to = await askName(
    count
      ? { title: `Move ${counted(count, "picture")} to`, verb: "Move", except: opened }
      : { title: `Rename ${opened ?? "these"}`, text, verb: "Rename", value: opened ?? "" },
  );
  if (!to || to === opened) return;
  let stored;
  const moved = await act(async () => {
    const [name, ...more] = Object.values((await post("relabel", { ...which, to }, seen)).names);
    stored = name === to ? to : name.slice(0, name.lastIndexOf("/"));
    return count
      ? `Moved ${counted(name === to ? count : 1 + more.length, "picture")} to ${stored}.`
      : `Renamed to ${stored}.`;
  });
  if (moved && !count) open(stored);
}

async function remove() {
  const [which, seen] = chosen();
  const own = which.label && state.job?.removing?.(which.label);
  const title = `Remove ${own || `${opened ?? "these"}, with ${counted(entries.length, "picture")}`}?`;
  if (!selected.size && !(await confirm({ title, verb: "Remove" }))) return;
  await act(() =>
    post("remove", which, seen).then(({ names }) => `Removed ${own || counted(names.length, "picture")}.`),
  );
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
  $("remove").onclick = remove;
  onChange(["gallery", "tab"], load);
}
