// The view: a frame or a photo, with the job's items over it.

import { $, button, drawn, element, fill, setText, verdict } from "./dom.js";
import { drawOverlay, startOverlay } from "./overlay.js";
import { act, fetchView } from "./server.js";
import { hasCamera, onChange, redraw, state, update } from "./state.js";

export const WHOLE = [0, 0, 1, 1];

/** Why the view stands still: any of "frozen", "pressed", "focused" and "naming". */
const holds = new Set();

export const isHeld = () => holds.size > 0;
export const isFrozen = () => holds.has("frozen");

export function hold(reason, held) {
  holds[held ? "add" : "delete"](reason);
  redraw();
}

/** Stop the view until `backToLive`. Returns it, to give as the `still` of a request. */
export function freeze() {
  hold("frozen", true);
  return state.shown;
}

export function backToLive() {
  if (hasCamera()) hold("frozen", false);
}

export function showFrame(view) {
  if (holds.size && state.shown) view.bitmap.close();
  else show(view);
}

function show(view) {
  const [{ bitmap }, canvas] = [view, $("canvas")];
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    $("stage").style.setProperty("--aspect", bitmap.width / bitmap.height);
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  update("shown", view);
}

let lastAsked;

/** Put a picture on the stage with its answer, and return that view.
 * from: a File, `{ entry: NAME }` for a taught picture, or `{ recent: ID }` for a row of Review. */
export async function showStill(from) {
  const file = from instanceof Blob ? from : undefined;
  lastAsked = from;
  const view = await fetchView("still", file ? {} : from, { method: "POST", body: file }).catch((error) => {
    throw file ? named(error, file) : error;
  });
  if (lastAsked !== from) throw new Error("Another picture was opened meanwhile.");
  // A mode saves its work on the picture that it began with, so that one must stay in view.
  if (state.mode) throw new Error("Finish or cancel what you are doing on this picture first.");
  holds.add("frozen");
  show({ ...view, ...(file ? { picture: file, name: file.name } : { ...from, name: from.entry ?? "review" }) });
  $("tab-live").click();
  return state.shown;
}

export const named = ({ message }, file) =>
  new Error(message.startsWith("The picture") ? file.name + message.slice(11) : `${file.name}: ${message}`);

export const tryPhoto = (file) => act(() => showStill(file).then(() => null));

/** A picture that stands still is asked about again when the gallery changes. */
async function answerAgain() {
  const { shown, gallery } = state;
  if (!isFrozen() || !shown || shown.revision === gallery.revision) return;
  const view = await fetchView("still", { still: shown, picture: 0 }, { method: "POST" }).catch(() => null);
  if (!view || state.shown !== shown || state.gallery.revision !== gallery.revision) return;
  const { picture, name, entry, recent } = shown;
  update("shown", { ...view, picture, name, entry, recent });
}

/** A square of what is shown, around a box. */
export function cutOut([left, top, right, bottom]) {
  const { width, height } = $("canvas");
  const side = Math.min(1.3 * Math.max((right - left) * width, (bottom - top) * height), width, height);
  const start = (middle, length) => Math.min(Math.max(middle * length - side / 2, 0), length - side);
  const cut = element("canvas", { className: "thumb", width: 192, height: 192 });
  const from = [start((left + right) / 2, width), start((top + bottom) / 2, height), side, side];
  cut.getContext("2d").drawImage($("canvas"), ...from, 0, 0, 192, 192);
  return cut;
}

/** An overlay's item for each thing in a view. onTap: gets the thing. */
export const thingItems = ({ things }, onTap) =>
  things.map((thing, at) => ({
    key: thing.track ?? `untracked ${at}`,
    ...(thing.corners ? { corners: thing.corners } : { box: thing.box }),
    text: state.gallery.entries ? verdict(thing) : "Name it",
    tone: thing.label === null ? "unknown" : "known",
    dashed: thing.label === null,
    tap: onTap && (() => onTap(thing)),
  }));

let opener;

/** Give the picture to a task, such as drawing a line, or with null give it back to the job.
 * A mode has `items(view)`, `tap` and `drag` as a job has. `hint` and `buttons` take the place of the tools, and each
 * may be a function. The buttons are `{ text: function }`, with the main one last. Escape calls `cancel`, or ends it.
 * `crop` and `line` are shown in place of the gallery's. */
export function setMode(mode) {
  if (!state.mode) opener = document.activeElement;
  update("mode", mode);
  if (mode) scrollTo(0, 0);
  const first = $("items").querySelector(".movable") ?? ($("crosshair").hidden ? $("mode") : $("crosshair"));
  (mode ? first : opener)?.focus({ preventScroll: true });
}

const valueOf = (given) => (typeof given === "function" ? given() : given);

/** Make a row hold these buttons, `{ text: function }`. One whose function is null is left out. */
export function drawButtons(holder, actions, main) {
  const entries = Object.entries(actions ?? {}).filter(([, action]) => action);
  const buttons = fill(
    holder,
    entries,
    ([text]) => text,
    ([text]) => button(text),
  );
  buttons.forEach((node, at) => {
    node.onclick = async () => (await entries[at][1](), redraw());
    node.className = node === buttons.at(main) ? "primary" : "";
  });
}

function drawMode() {
  const { mode } = state;
  $("tools").hidden = Boolean(mode);
  $("mode").hidden = !mode;
  document.body.classList.toggle("adjusting", Boolean(mode));
  setText($("mode-hint"), valueOf(mode?.hint) ?? "");
  drawButtons($("mode-buttons"), valueOf(mode?.buttons), -1);
}

function drawStage() {
  const { shown, gallery, job, mode, live } = state;
  const owner = (shown && (mode ?? job)) || {};
  const [crop, line] = ["crop", "line"].map((key) => (mode && key in mode ? mode : gallery)[key]);
  const shaded = crop && !shown?.uncropped;
  $("shade").setAttribute("d", shaded ? `M0 0H1V1H0zM${crop[0]} ${crop[1]}H${crop[2]}V${crop[3]}H${crop[0]}z` : "");
  for (const id of ["line", "line-halo"]) $(id).setAttribute("d", line ? `M${line.join(" ")}` : "");
  drawOverlay(owner.items?.(shown) ?? [], owner);
  const banner = owner.banner?.(shown);
  Object.assign($("banner"), { hidden: !banner, disabled: !banner?.tap, onclick: () => banner.tap() });
  $("banner").className = `banner ${banner?.tone ?? "idle"}`;
  setText($("banner"), banner?.text ?? "");
  $("resume").hidden = !isFrozen() || live.camera === "none" || Boolean(mode);
  drawMode();
}

const NOTICES = {
  starting: ["Starting the camera", ""],
  none: ["No camera", "Drop a photo here. For a live view, start edge-query serve with --source."],
  lost: ["Camera lost", "It appears here as soon as it is back."],
  offline: ["Server lost", "Check that edge-query serve is running. This page keeps trying."],
};

export function drawNotice() {
  const { camera, trouble } = state.live;
  const notice = state.shown && isFrozen() && camera !== "offline" ? null : NOTICES[camera];
  $("notice").hidden = !notice;
  $("notice").parentElement.classList.toggle("stale", Boolean(notice));
  setText($("notice-title"), notice?.[0] ?? "");
  setText($("notice-text"), trouble || (notice?.[1] ?? ""));
}

export function startStage() {
  startOverlay();
  // The view stops under a finger, so that the tap lands on the thing that was aimed at.
  $("stage").addEventListener("pointerdown", () => hold("pressed", !state.mode));
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => holds.has("pressed") && setTimeout(() => hold("pressed", false), 150));
  }
  // It stops for the keyboard too, while a thing has the focus.
  $("items").onkeyup = ({ key }) => key === "Tab" && hold("focused", !state.mode);
  $("items").addEventListener("focusout", ({ relatedTarget }) => {
    if (!$("items").contains(relatedTarget)) holds.delete("focused");
  });
  addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || target.closest("dialog")) return;
    if (state.mode) (state.mode.cancel ?? setMode)(null);
    else if ($("items").contains(target)) $("stage").focus();
  });
  $("resume").onclick = backToLive;
  drawn($("stage"), drawStage);
  drawn($("notice"), drawNotice);
  onChange(["gallery"], answerAgain);
}
