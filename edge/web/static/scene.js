// The empty scene. It comes from the live camera or from a photo chosen for it, and never from a picture that happens
// to be on the stage, which is there because it shows something.

import { button, card, drawn, element, hint, row, setText } from "./dom.js";
import { confirm } from "./naming.js";
import { choosePhotos } from "./photos.js";
import { act, post } from "./server.js";
import { WHOLE, backToLive, cutOut, named, showStill } from "./stage.js";
import { hasCamera, redraw, state } from "./state.js";

const PASSING = 2000; // milliseconds for which a hand may cover the view

let capturing = false;
let lastMatched = Date.now();

/** With no entries yet, a second capture is a correction. Later it is one more look, and the old one is still needed. */
async function store(file) {
  const { entries, empty_scene: had } = state.gallery;
  capturing = !file;
  redraw();
  await act(async () => {
    const { names } = await post("scene", file, { replace: entries ? 0 : 1 }).catch((error) => {
      throw file ? named(error, file) : error;
    });
    if (file && !hasCamera()) await showStill(file);
    return !names.length ? "" : had && entries ? "This now counts as empty too." : "Captured the empty scene.";
  });
  capturing = false;
  redraw();
}

export function captureScene() {
  if (!hasCamera()) return choosePhotos(false, ([file]) => store(file));
  backToLive();
  if (!capturing) store();
}

/** For a photo that is dropped while the empty scene is wanted. */
export async function askIfEmpty(file) {
  if (!(await act(() => showStill(file).then(() => null)))) return;
  const text = "It must show the place with none of the things in it.";
  if (await confirm({ title: "Is this the empty scene?", text, verb: "It is empty", picture: cutOut(WHOLE) }))
    store(file);
}

export const captureText = () => (hasCamera() ? "Capture empty scene" : "Choose the empty photo");

/** The guide's step while the scene is being captured, or no longer matches. Otherwise null. */
export function sceneStep() {
  if (capturing) {
    const text = "Keep the camera still. If things are passing, this takes ten seconds.";
    return { heading: "One moment", title: "Learning the empty scene…", text };
  }
  if (state.live.scene !== "changed") lastMatched = Date.now();
  if (Date.now() - lastMatched < PASSING && !(state.shown?.name && state.shown.scene === "changed")) return null;
  return {
    heading: "Check the camera",
    title: "The scene has changed",
    text: "The camera has moved or is covered, or the light is very different. Put it back, or show it the empty scene again.",
    actions: { [captureText()]: captureScene },
  };
}

/** The empty scene that was captured last. */
function scenePicture() {
  const image = element("img", { className: "scene", alt: "The captured empty scene" });
  image.onerror = () => (image.hidden = true);
  let shown;
  return drawn(image, () => {
    const { empty_scene: has, revision } = state.gallery;
    if (shown === revision) return;
    [shown, image.hidden] = [revision, !has];
    if (has) image.src = `api/picture?scene=${revision}`;
  });
}

/** A card that shows what was captured, while it is still easy to do again. */
export function sceneCard() {
  const words = hint("This is what it captured. It should show none of your things.");
  const again = button("Capture it again", captureScene, { needs: "changes" });
  const node = card("Empty scene", scenePicture(), words, row(again));
  return drawn(node, () => (node.hidden = !state.gallery.empty_scene || state.gallery.entries > 0));
}

/** A card for Settings. without: what to say while there is no empty scene. */
export function sceneSetting(without) {
  const words = hint();
  const remove = () => act(() => post("remove", { background: true }).then(() => "Forgot the empty scene."));
  const forget = button("Forget it", remove, { className: "danger", needs: "changes" });
  const capture = button(captureText(), captureScene, { needs: hasCamera() ? "camera changes" : "changes" });
  return drawn(card("Empty scene", scenePicture(), words, row(capture, forget)), () => {
    const { empty_scene: has } = state.gallery;
    setText(
      words,
      has ? "Things are found where the view differs from it. If the light changes a lot, add it again." : without,
    );
    forget.hidden = !has;
  });
}
