// The first panel: what to do next, and the counts.

import { $, element, fill, setText } from "./dom.js";
import { edit } from "./editor.js";
import { onChange, state } from "./server.js";
import { addPhotos, captureScene } from "./teaching.js";

const UNKNOWN = "(unknown)";
const PASSING = 2000; // milliseconds for which a hand may cover the view
const skipped = new Set(JSON.parse(sessionStorage.skipped ?? "[]"));

function skip(step) {
  sessionStorage.skipped = JSON.stringify([...skipped.add(step)]);
  drawGuide();
}

/** Each has a heading, a title, a text and its buttons, of which the first is the main one. */
const STEPS = {
  photos: [
    "Start here",
    "Teach it with photos",
    "Add a few photos of each thing. Then try another photo, and see what it says.",
    { "Add photos": () => addPhotos() },
  ],
  scene: [
    "Step 1 of 3",
    "Show it the empty scene",
    "Aim the camera, crop if you need to, and clear the view. A belt can keep running. Skip this if the camera moves about.",
    { "Capture empty scene": captureScene, Skip: () => skip("scene") },
  ],
  capturing: [
    "One moment",
    "Learning the empty scene…",
    "Keep the camera still. If things are passing, this takes ten seconds.",
    {},
  ],
  tap: [
    "Step 2 of 3",
    "Tap a thing to name it",
    "Put one in view, or let it pass by. If it is too quick, it waits for you under Review.",
    {},
  ],
  whole: [
    "Next",
    "Tap the picture to name it",
    "Fill the view with one thing or place. Then do the same for the next.",
    {},
  ],
  line: [
    "Step 3 of 3",
    "Count what passes",
    "Name other things in the same way. A line counts each one once, as it crosses.",
    { "Add a counting line": () => edit("line"), "Not now": () => skip("line") },
  ],
  changed: [
    "Check the camera",
    "The scene has changed",
    "The camera has moved or is covered, or the light is very different. Put it back, or clear the view and capture it again.",
    { "Capture empty scene": captureScene },
  ],
};

let lastMatched = Date.now();

function nextStep() {
  const { gallery, live } = state;
  if (!gallery.changeable) return null;
  if (live.camera === "none") return gallery.entries ? null : "photos";
  if (live.camera !== "live") return null;
  if (state.capturing) return "capturing";
  if (live.scene !== "changed") lastMatched = Date.now();
  if (Date.now() - lastMatched > PASSING) return "changed";
  if (!gallery.entries) return gallery.cuts_out ? "tap" : gallery.locates || skipped.has("scene") ? "whole" : "scene";
  return gallery.cuts_out && !gallery.line && !skipped.has("line") ? "line" : null;
}

let drawn;

function drawGuide() {
  const step = nextStep();
  if (step === drawn) return;
  drawn = step;
  $("guide").hidden = !step;
  if (!step) return;
  const [heading, title, text, actions] = STEPS[step];
  $("guide-step").textContent = heading;
  $("guide-title").textContent = title;
  $("guide-text").textContent = text;
  const button = ([name, onclick], at) => element("button", { className: at ? "quiet" : "primary", onclick }, name);
  $("guide-actions").replaceChildren(...Object.entries(actions).map(button));
}

function drawCounts() {
  const { gallery, live } = state;
  $("counting").hidden = live.camera === "none" || !(gallery.entries || gallery.line);
  setText($("counts-title"), gallery.line ? "Crossed the line" : "Seen");
  const counts = new Map(Object.entries(live.counts));
  const few = gallery.labels.length <= 12 ? gallery.labels.map(({ label }) => label).filter(Boolean) : [];
  const labels = [...new Set([...few, ...counts.keys()])].sort(
    (a, b) => (a === UNKNOWN) - (b === UNKNOWN) || a.localeCompare(b),
  );
  const tile = (label) => {
    const name = element("span", { className: "clip" }, label === UNKNOWN ? "Unknown" : label);
    return element("li", { className: label === UNKNOWN ? "other" : "" }, element("b"), name);
  };
  const shown = labels.slice(0, 100);
  fill($("counts"), shown, String, tile).forEach((item, at) =>
    setText(item.firstChild, (counts.get(shown[at]) ?? 0).toLocaleString()),
  );
}

function drawHint() {
  $("teaching").hidden = !state.gallery.changeable;
  const live = state.live.camera !== "none";
  setText(
    $("teaching-hint"),
    live
      ? "Hold the button while you turn the thing, and it learns each side."
      : "You can also drop photos on this page.",
  );
}

export function startGuide() {
  for (const draw of [drawGuide, drawCounts, drawHint]) onChange(["gallery", "live", "capturing"], draw);
}
