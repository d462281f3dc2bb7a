// What lies over the picture, and the pointer and keys on it. Every position is in fractions of the picture.
//
// An item has a `key`, and one shape: `box`, `corners`, `point`, `line`, or an `image` (a canvas or img) with a `box`.
//   text: written beside it. name: for a screen reader, by default the text.
//   tone: "known", "unknown", "bad" or "guide", or else any `colour`. selected, dashed, filled, grip: how it is drawn.
//   tap(point): for a tap or Enter. remove(): for Delete.
//   move([dx, dy], done): for a drag or the arrow keys. Each call gives the way since the last, and may be [0, 0].
// The owner of the items (a job or a mode) may have `tap(point)` and `drag(from, to, done)` for the bare picture.
// By keyboard, a crosshair stands for the pointer: Enter taps, and Space starts and ends a drag.

import { $, element, fill, place, setText, svg } from "./dom.js";
import { redraw } from "./state.js";

const SLOP = 5; // pixels that a tap may move
const STEP = 0.01; // for an arrow key, and five times that with Shift
const KEYS_REST = 500; // milliseconds after an arrow key, when a move is done
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const clamp = (value, least = 0, most = 1) => Math.min(Math.max(value, least), most);
export const middle = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];

/** The box around some points. */
export function around(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

let owner = {};
let crosshair = [0.5, 0.5];
let anchor = null; // where a drag by keyboard began

const boundsOf = ({ box, corners, point }) => point ?? (corners ? around(corners) : box);
const isControl = ({ tap, move, remove }) => Boolean(tap || move || remove);
const kindOf = (item) => ["image", "point", "corners", "box"].find((shape) => item[shape]);

function paint(node, item, ...classes) {
  const flags = ["selected", "dashed", "filled", "grip"].filter((flag) => item[flag]);
  node.setAttribute("class", [...classes, item.tone ?? "unknown", ...flags].join(" "));
  node.style.setProperty("--colour", item.colour ?? "");
}

function drawItem(node, item) {
  const [bounds, kind] = [boundsOf(item), kindOf(item)];
  const sides = [bounds[1] < 0.12 ? "high" : "", bounds[0] > 0.6 ? "far" : ""];
  paint(Object.assign(node, { item }), item, "item", kind, item.move ? "movable" : "", ...sides);
  place(node, bounds);
  if (kind === "image") return node.firstChild === item.image || node.replaceChildren(item.image);
  setText(node.firstChild, item.text ?? "");
  if (item.name) node.setAttribute("aria-label", item.name);
  if (item.selected !== undefined) node.setAttribute("aria-pressed", item.selected);
  if (kind !== "corners") return;
  const within = (value, axis) => `${(100 * (value - bounds[axis])) / (bounds[axis + 2] - bounds[axis] || 1)}%`;
  node.lastChild.style.clipPath = `polygon(${item.corners.map((corner) => corner.map(within).join(" "))})`;
}

export function drawOverlay(items, newOwner) {
  owner = newOwner;
  const paths = items.filter(({ corners, line }) => corners || line);
  fill(
    $("paths"),
    paths,
    ({ key }) => key,
    () => svg("path"),
  ).forEach((path, at) => {
    const { corners, line } = paths[at];
    path.setAttribute("d", line ? `M${line.flat().join(" ")}` : `M${corners.flat().join(" ")}z`);
    paint(path, paths[at]);
  });
  const placed = items.filter(kindOf);
  const make = (item) => element(isControl(item) ? "button" : "div", {}, element("span"), element("i"));
  const nodes = fill($("items"), placed, (item) => `${item.key} ${isControl(item)}`, make);
  nodes.forEach((node, at) => drawItem(node, placed[at]));
  $("crosshair").hidden = !(owner.drag || (owner.tap && owner.pointing !== false));
  place($("crosshair"), crosshair);
  $("stage").classList.toggle("draggable", Boolean(owner.drag));
}

function pointOf({ clientX, clientY }) {
  const area = $("stage").getBoundingClientRect();
  return [(clientX - area.left) / area.width, (clientY - area.top) / area.height].map((value) => clamp(value));
}

let dragged = false;

function press(start) {
  // Not the event's target, which a phone moves on to any button that is near.
  const node = document.elementFromPoint(start.clientX, start.clientY)?.closest("button.item");
  const [from, pressed] = [pointOf(start), owner];
  let last = from;
  dragged = false;
  if (start.button || !(node?.item.move || owner.drag)) return;
  const follow = (event) => {
    if (event.pointerId !== start.pointerId) return;
    const done = event.type !== "pointermove";
    const to = event.type === "pointercancel" ? last : pointOf(event);
    if (done) ended.abort();
    else dragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLOP;
    if (!dragged) return;
    if (node?.item.move) node.item.move([to[0] - last[0], to[1] - last[1]], done);
    else pressed.drag(from, to, done);
    last = to;
    redraw();
  };
  const ended = new AbortController();
  for (const type of ["pointermove", "pointerup", "pointercancel"])
    addEventListener(type, follow, { signal: ended.signal });
}

function click(event) {
  if (event.detail && dragged) return;
  if (event.target.closest("button:not(.item, #crosshair)")) return;
  const item = event.target.closest("button.item")?.item;
  const bounds = item && boundsOf(item);
  const point = event.detail ? pointOf(event) : !item ? crosshair : item.point ? bounds : middle(bounds);
  if (item) item.tap?.(point);
  else owner.tap?.(point);
  redraw();
}

let resting;

function key(event) {
  const { item } = event.target;
  const by = ARROWS[event.key]?.map((sign) => sign * STEP * (event.shiftKey ? 5 : 1));
  if (event.target === $("crosshair") && (by || (event.key === " " && owner.drag))) {
    if (by) crosshair = crosshair.map((value, axis) => clamp(Number((value + by[axis]).toFixed(4))));
    const from = anchor;
    if (!by) anchor = anchor ? null : crosshair;
    if (from) owner.drag?.(from, crosshair, !by);
  } else if (by && item?.move) {
    item.move(by, false);
    clearTimeout(resting);
    resting = setTimeout(() => (event.target.item.move([0, 0], true), redraw()), KEYS_REST);
  } else if (["Delete", "Backspace"].includes(event.key) && item?.remove) item.remove();
  else return;
  event.preventDefault();
  redraw();
}

export function startOverlay() {
  $("stage").addEventListener("pointerdown", press);
  $("stage").addEventListener("click", click);
  $("stage").addEventListener("keydown", key);
  $("crosshair").onkeyup = (event) => event.key === " " && owner.drag && event.preventDefault();
  $("crosshair").onblur = () => (anchor = null);
}
