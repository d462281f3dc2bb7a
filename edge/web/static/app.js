// The frame of the page, and the loop that asks for each view. A hidden page asks for none.

import { $, element, fill, setText, sleep } from "./dom.js";
import { startEditor } from "./editor.js";
import { openLabel, startGallery } from "./gallery.js";
import { startGuide } from "./guide.js";
import { loadRecent, startReview } from "./review.js";
import { act, fetchView, loadGallery, onChange, post, state, update } from "./server.js";
import { startSettings } from "./settings.js";
import { drawNotice, showFrame, startStage } from "./stage.js";
import { startTeaching, teachChosen } from "./teaching.js";

const STATES = { starting: "Starting", live: "Live", none: "No camera", lost: "Camera lost", offline: "Server lost" };
const PATIENCE = 6000; // milliseconds for a view, which a working server gives within a second

function drawStatus() {
  const { camera, fps } = state.live;
  $("status").dataset.state = camera;
  setText($("state"), STATES[camera]);
  if (camera !== "live" || fps) setText($("fps"), fps ? `${fps < 10 ? fps : Math.round(fps)} fps` : "");
}

function drawControls() {
  const { gallery, live, shown } = state;
  const isLive = live.camera === "live" && shown;
  const has = { changes: gallery.changeable, camera: isLive, picture: isLive || shown?.name };
  for (const control of document.querySelectorAll("[data-camera], [data-picture], [data-changes]")) {
    const lacks = Object.keys(control.dataset).filter((need) => !has[need]);
    control.disabled = live.camera === "offline" || lacks.length > 0;
    if (control.id !== "lock") control.hidden = live.camera === "none" && lacks.some((need) => need !== "changes");
  }
  $("scene").hidden ||= gallery.locates;
}

function drawHeader() {
  const { name, undo, labels } = state.gallery;
  setText($("name"), name.replace(/\.msgpack$/i, ""));
  document.title = `${$("name").textContent} · edge-vq`;
  Object.assign($("undo"), { disabled: !undo, title: undo ? `Undo ${undo}` : "" });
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
  tabs.forEach((tab, at) => {
    tab.onclick = () => choose(tab);
    tab.onkeydown = ({ key }) => {
      const next = tabs.at((at + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)) % tabs.length);
      if (next === tab) return;
      choose(next);
      next.focus();
    };
  });
  choose(tabs[0]);
}

function startUndo() {
  const undo = () => act(async () => `Undid ${(await post("undo")).undone}.`, { undoable: false });
  $("undo").onclick = $("toast-undo").onclick = undo;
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

async function follow() {
  for (let after = 0; ;) {
    if (document.hidden)
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    try {
      if (!state.gallery) await loadGallery();
      const isFirst = ["starting", "offline"].includes(state.live.camera);
      const view = await fetchView("view", { after, wait: isFirst ? 0 : 1 }, { signal: AbortSignal.timeout(PATIENCE) });
      after = view.number ?? after;
      update("live", view);
      if (view.bitmap) showFrame(view);
      else if (isFirst) await sleep(100);
      catchUp(view);
      if (!$("stage").offsetParent) await sleep(500); // on a phone, another panel has the screen
    } catch (error) {
      after = 0;
      update("live", { camera: "offline", counts: state.live.counts, trouble: error.status ? error.message : "" });
      drawStatus();
      drawNotice();
      await sleep(1000);
    }
  }
}

if (location.search) history.replaceState(null, "", location.pathname); // the token is in a cookie now
startStage(teachChosen);
startTeaching(openLabel);
for (const start of [startEditor, startGuide, startReview, startGallery, startSettings, startTabs, startUndo]) start();
$("reset").onclick = () => act(() => post("reset").then(() => "Counting from zero."));
onChange(["live"], drawStatus);
onChange(["gallery"], drawHeader);
onChange(["gallery", "live", "shown"], drawControls);
follow();
