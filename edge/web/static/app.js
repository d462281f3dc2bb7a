// The frame of the page, and the loop that asks for each view. A hidden page asks for none.

import { $, element, fill, setText, sleep } from "./dom.js";
import { startGallery } from "./gallery.js";
import { startGuards } from "./guards.js";
import { startJobs } from "./job.js";
import { confirm } from "./naming.js";
import { startDropping } from "./photos.js";
import { loadRecent, startReview } from "./review.js";
import { act, fetchView, loadGallery, ownSteps, post } from "./server.js";
import { drawNotice, isHeld, showFrame, startStage } from "./stage.js";
import { onChange, state, update } from "./state.js";

const STATES = { starting: "Starting", live: "Live", none: "No camera", lost: "Camera lost", offline: "Server lost" };
const PATIENCE = 6000; // milliseconds for a view, which a working server gives within a second
const IDLE = 200; // milliseconds between requests that bring no picture

function drawStatus() {
  const { camera, fps } = state.live;
  $("status").dataset.state = camera;
  setText($("state"), STATES[camera]);
  if (camera !== "live" || fps) setText($("fps"), fps ? `${fps < 10 ? fps : Math.round(fps)} fps` : "");
}

function drawHeader() {
  const { name, undo, labels } = state.gallery;
  setText($("name"), name.replace(/\.msgpack$/i, ""));
  document.title = `${$("name").textContent} · edge-vq`;
  Object.assign($("undo"), { disabled: !undo, title: undo ? `Undo ${undo}` : "" });
  $("downloads").hidden = !state.gallery.changeable;
  const named = labels
    .map(({ label }) => label)
    .filter(Boolean)
    .slice(0, 1000);
  fill($("labels"), named, String, (value) => element("option", { value }));
}

function startTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const choose = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    update("tab", (document.body.dataset.tab = chosen.getAttribute("aria-controls")));
  };
  tabs.forEach((tab) => {
    tab.onclick = () => choose(tab);
    tab.onkeydown = ({ key }) => {
      const shown = tabs.filter(({ hidden }) => !hidden);
      const next = shown.at((shown.indexOf(tab) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)) % shown.length);
      if (next === tab) return;
      choose(next);
      next.focus();
    };
  });
  choose(tabs[0]);
}

function startUndo() {
  const undo = (step) => act(async () => `Undid ${(await post("undo", undefined, { step })).undone}.`);
  $("toast-undo").onclick = () => {
    $("toast").hidden = true;
    undo($("toast-undo").step);
  };
  $("toast-close").onclick = () => ($("toast").hidden = true);
  $("undo").onclick = async () => {
    const { undo: what, undo_step: step } = state.gallery;
    const question = { title: `Undo ${what}?`, text: "That change was not made on this page.", verb: "Undo it" };
    if (ownSteps.includes(step) || (await confirm(question))) undo(step);
  };
  addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
    if (key === "z" && (ctrlKey || metaKey) && !target.matches("input:not([type=range]), dialog *")) $("undo").click();
  });
}

let caughtUp = "";
let catchingUp = false;

/** Beside the loop, so that the view never waits for the gallery. */
async function catchUp({ revision, recent }) {
  if (catchingUp || caughtUp === `${revision} ${recent}`) return;
  catchingUp = true;
  try {
    if (revision !== state.gallery.revision) await loadGallery();
    await loadRecent();
    caughtUp = `${revision} ${recent}`;
  } catch {
    await sleep(1000); // the loop shows a lost server
  }
  catchingUp = false;
}

let isStarted = false;

async function follow() {
  for (let after = 0; ;) {
    if (document.hidden)
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    try {
      if (!isStarted) {
        await loadGallery();
        await startJobs(state.gallery.jobs);
        isStarted = true;
      }
      const isFirst = ["starting", "offline"].includes(state.live.camera);
      // The stage may stand still, or on a phone another panel may have the screen.
      const isSeen = !state.shown || (!isHeld() && $("stage").offsetParent);
      const query = { after, wait: isFirst ? 0 : 1, picture: isSeen ? 1 : 0 };
      const view = await fetchView("view", query, { signal: AbortSignal.timeout(PATIENCE) });
      after = view.number ?? after;
      update("live", view);
      if (view.bitmap) showFrame(view);
      else if (isFirst || !isSeen) await sleep(IDLE);
      catchUp(view);
    } catch (error) {
      if (error instanceof TypeError && /\.js/.test(error.stack)) reportError(error);
      after = 0;
      state.live = { camera: "offline", counts: state.live.counts, trouble: error.status ? error.message : "" };
      drawStatus();
      drawNotice();
      await sleep(1000);
      if (isStarted) update("live", state.live);
    }
  }
}

if (location.search) history.replaceState(null, "", location.pathname); // the token is in a cookie now
for (const start of [startGuards, startStage, startDropping, startReview, startGallery, startTabs, startUndo]) start();
onChange(["live"], drawStatus);
onChange(["gallery"], drawHeader);
follow();
