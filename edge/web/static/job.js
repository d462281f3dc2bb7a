// The question that the page starts with, and the job that then leads it.
//
// A job is one file, jobs/NAME.js, named as the gallery's job is. It imports from kit.js, and its default export has:
//   order, title, when: its place in the question, what it does, and when to choose it.
//   picture: the inside of an SVG of 120×80. Its classes are ground, thing, other, known, unknown, bad and guide.
//   step(): what to do next, as { heading, title, text, actions: { text: function } }, or null.
//     Once the heading is "Ready", cards of the class `result` come before it.
//   tools(), cards(), settings(): its elements under the picture, under the guide and in Settings.
//   items(view), tap(point), drag(from, to, done): see overlay.js. pointing: false if any point will do for a tap.
//   banner(view): { text, tone, tap }, the answer for the whole picture.
//   dropped(files): by default `tryOrTeach`.
//   review: whether it has that tab, or a function that names a row of it.
//   reviewWords: that tab's title, its hint, and what it says while it is empty.
//   addsPhotos: false if a label cannot be taught from a photo alone.
//   entryActions(names): more buttons for the pictures that are selected in Gallery.
//   addPhotos(files): for the buttons in Gallery. removing(label): what goes with a label, if that is not its pictures.
// All but the first five may be left out. Its own requests go in edge/web/jobs/NAME.py.

import { $, drawn, element, setText } from "./dom.js";
import { confirm } from "./naming.js";
import { act, post } from "./server.js";
import { drawButtons, setMode } from "./stage.js";
import { hasCamera, onChange, redraw, state, update } from "./state.js";

const jobs = new Map();
let asking = false;
let skipped = new Set();

/** Steps that the person has passed over stay so, in this tab. */
export const isSkipped = (step) => skipped.has(step);

export function skip(step) {
  sessionStorage.skipped = JSON.stringify([...skipped.add(step)]);
  redraw();
}

/** The heading of a step. */
export const stepOf = (number, count) => `Step ${number} of ${count}`;

async function choose(name) {
  const old = jobs.get(state.gallery.job);
  if (name !== state.gallery.job) {
    const text = `Anything that you have set up for “${old?.title}” is forgotten.`;
    if (old && !(await confirm({ title: "Change the job?", text, verb: "Change it" }))) return;
    if (!(await act(() => post("job", { job: name }).then(() => null)))) return;
  }
  asking = false;
  skipped.clear();
  sessionStorage.removeItem("skipped");
  mount();
  $("tab-live").click();
  $("guide").focus();
}

function choice([name, { title, when, picture }]) {
  const source = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 120 80" aria-hidden="true">${picture}</svg>`;
  const drawing = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  const words = element("span", {}, element("b", {}, title), element("span", { className: "hint" }, when));
  return element("li", {}, element("button", { onclick: () => choose(name), "data-job": name }, drawing, words));
}

function mount() {
  asking &&= !state.gallery.entries;
  const job = (!asking && jobs.get(state.gallery.job)) || null;
  $("question").hidden = Boolean(job);
  $("work").hidden = !job;
  if (job === state.job) return;
  for (const part of ["tools", "cards", "settings"]) $(`job-${part}`).replaceChildren(...(job?.[part]?.() ?? []));
  $("tab-review").hidden = !(job?.review && hasCamera());
  $("more-photos").hidden = job?.addsPhotos === false;
  $("job-title").textContent = job?.title ?? "";
  state.job = job;
  if (state.mode) setMode(null);
  update("job", job);
}

function drawGuide(guide) {
  const canLead = state.gallery.changeable && ["live", "none"].includes(state.live.camera);
  const step = canLead && state.job?.step();
  guide.hidden = !step;
  $("change-job").hidden = state.gallery.entries > 0 || !state.gallery.changeable;
  if (!step) return;
  guide.classList.toggle("ready", step.heading === "Ready");
  for (const part of ["heading", "title", "text"]) setText($(`guide-${part}`), step[part] ?? "");
  drawButtons($("guide-actions"), step.actions, 0);
}

/** names: those of the files in jobs/. */
export async function startJobs(names) {
  const loaded = await Promise.all(names.map(async (name) => [name, (await import(`./jobs/${name}.js`)).default]));
  for (const [name, job] of loaded.sort(([, a], [, b]) => a.order - b.order)) jobs.set(name, job);
  skipped = new Set(JSON.parse(sessionStorage.skipped ?? "[]"));
  $("choices").replaceChildren(...[...jobs].map(choice));
  $("change-job").onclick = () => {
    asking = true;
    mount();
    $("question").focus();
  };
  drawn($("guide"), drawGuide);
  onChange(["gallery"], mount);
  mount();
}
