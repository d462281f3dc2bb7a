// What the server has reported, and what the person is doing. Everything on the page is drawn from this.

import { keepFocus } from "./guards.js";

/** gallery: what api/gallery gave. live: the last of api/view. shown: the picture on the stage, with its answer.
 * job: the module that leads the page, or null while it asks for one. mode: see `setMode`. */
export const state = {
  gallery: null,
  live: { camera: "starting", counts: {} },
  shown: null,
  recent: [],
  tab: "live",
  job: null,
  mode: null,
};

const listeners = {};

/** For work that is too much to do on every frame. Otherwise see `drawn`. */
export function onChange(keys, draw) {
  for (const key of keys) (listeners[key] ??= []).push(draw);
}

export function update(key, value) {
  state[key] = value;
  if (state.gallery) for (const draw of listeners[key] ?? []) draw();
  redraw();
}

/** Call it after changing a variable that a drawing reads. */
export function redraw() {
  if (!state.gallery) return;
  for (const node of document.querySelectorAll(".drawn")) node.draw();
  const { gallery, live, shown } = state;
  const isLive = live.camera === "live" && shown;
  const has = { changes: gallery.changeable, camera: isLive, picture: isLive || shown?.name };
  for (const control of document.querySelectorAll("[data-needs]:not([data-needs=''])")) {
    const lacks = control.dataset.needs.split(" ").filter((need) => !has[need]);
    control.disabled = live.camera === "offline" || lacks.length > 0;
    control.classList.toggle("absent", lacks.includes("changes") || (lacks.length > 0 && !hasCamera()));
  }
  keepFocus();
}

export const hasCamera = () => state.gallery.has_camera;

/** The labels that have been taught, each with its number of pictures. */
export const labels = () => state.gallery.labels.filter(({ label }) => label && label !== OTHER);

/** The label of things that must stay unknown, and how a label is shown. */
export const OTHER = "(other)";
export const titleOf = (label) => (label === OTHER ? "Not this" : label);
