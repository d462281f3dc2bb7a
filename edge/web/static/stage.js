// The view: a frame or a photo, with a button over each thing in it.

import { $, element, fill, place, setText, verdict } from "./dom.js";
import { act, fetchView, onChange, state, update } from "./server.js";

/** Why the view stands still: any of "paused", "photo", "pressed", "focused" and "naming". */
const holds = new Set();

export const isFrozen = () => holds.has("paused") || holds.has("photo");

export function hold(reason, held) {
  holds[held ? "add" : "delete"](reason);
  $("pause").setAttribute("aria-pressed", holds.has("paused"));
  $("resume").hidden = !isFrozen() || state.live.camera === "none";
}

export function showFrame(view) {
  if (holds.size) view.bitmap.close();
  else show(view);
}

function show(view) {
  const { bitmap } = view;
  const canvas = $("canvas");
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    $("stage").style.setProperty("--aspect", bitmap.width / bitmap.height);
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  update("shown", view);
}

async function showPhoto(file) {
  const view = await fetchView("inspect", {}, { method: "POST", body: file });
  hold("photo", true);
  show({ ...view, picture: file, name: file.name, revision: state.gallery.revision });
}

export const tryPhoto = (file) => act(() => showPhoto(file));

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

export function drawGuides({ crop, line }) {
  $("shade").setAttribute("d", crop ? `M0 0H1V1H0zM${crop[0]} ${crop[1]}H${crop[2]}V${crop[3]}H${crop[0]}z` : "");
  for (const id of ["line", "line-halo"]) $(id).setAttribute("d", line ? `M${line.join(" ")}` : "");
}

function drawThings() {
  if (!state.shown) return;
  const { things, whole, empty, scene } = state.shown;
  const keyOf = (thing, at) => thing.track ?? `untracked ${at}`;
  const buttons = fill($("boxes"), things, keyOf, () => element("button", { className: "box" }, element("span")));
  things.forEach((thing, at) => {
    const button = Object.assign(buttons[at], { thing });
    const classes = {
      known: thing.label !== null,
      outlined: thing.corners,
      high: thing.box[1] < 0.12,
      far: thing.box[0] > 0.72,
    };
    for (const [name, on] of Object.entries(classes)) button.classList.toggle(name, Boolean(on));
    place(button, thing.box);
    setText(button.firstChild, state.gallery.entries ? verdict(thing) : "Name it");
  });
  $("outlines").setAttribute(
    "d",
    things.map(({ corners }) => (corners ? `M${corners.flat().join(" ")}z` : "")).join(""),
  );
  const idle = scene === "changed" ? "This is not the empty scene" : empty ? "Nothing there" : "";
  const isFirst = !state.gallery.entries && !state.shown.name && !idle;
  $("whole").hidden = things.length > 0 || isFirst;
  $("whole").className = `whole ${idle ? "idle" : whole.label === null ? "" : "known"}`;
  $("whole").inert = Boolean(idle);
  setText($("whole"), idle || (state.gallery.entries ? verdict(whole) : "Tap to name"));
}

const NOTICES = {
  starting: ["Starting the camera", ""],
  none: ["No camera", "Try a photo, or drop one here. For a live view, start edge-query serve with --source."],
  lost: ["Camera lost", "It appears here as soon as it is back."],
  offline: ["Server lost", "Check that edge-query serve is running. This page keeps trying."],
};

export function drawNotice() {
  const { camera, trouble } = state.live;
  const notice = state.shown?.name && camera !== "offline" ? null : NOTICES[camera];
  $("notice").hidden = !notice;
  $("notice").parentElement.classList.toggle("stale", Boolean(notice));
  setText($("notice-title"), notice?.[0] ?? "");
  setText($("notice-text"), trouble || (notice?.[1] ?? ""));
}

/** onChosen: gets the thing that was tapped, or null for the whole picture. */
export function startStage(onChosen) {
  const stage = $("stage");
  // The view stops under a finger, so that the tap lands on the thing that was aimed at.
  stage.onpointerdown = (event) => hold("pressed", !$("handles").contains(event.target));
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => setTimeout(() => hold("pressed", false), 150));
  }
  stage.onclick = ({ target }) => {
    if (!state.shown || $("handles").contains(target)) return;
    const thing = target.closest(".box")?.thing;
    if (thing || !(state.shown.things.length || $("whole").inert)) onChosen(thing ?? null);
  };
  // It stops for the keyboard too, while a box has the focus.
  $("boxes").onkeyup = ({ key }) =>
    key === "Escape" ? document.activeElement.blur() : hold("focused", key === "Tab" || holds.has("focused"));
  $("boxes").addEventListener(
    "focusout",
    ({ relatedTarget }) => $("boxes").contains(relatedTarget) || hold("focused", false),
  );
  $("pause").onclick = () => hold("paused", !holds.has("paused"));
  $("resume").onclick = backToLive;
  onChange(["shown", "gallery"], drawThings);
  onChange(["shown", "live"], drawNotice);
  onChange(["gallery"], () => {
    const { shown, gallery } = state;
    if (holds.has("photo") && shown.revision !== gallery.revision) {
      shown.revision = gallery.revision;
      showPhoto(shown.picture).catch(() => {}); // it keeps its old answer
    }
  });
}

export function backToLive() {
  for (const reason of ["paused", "photo"]) hold(reason, false);
}
