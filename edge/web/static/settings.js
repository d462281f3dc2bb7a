// The least confidence, the empty scene and the camera's lock.

import { $, percent, setText } from "./dom.js";
import { act, onChange, post, state, toast } from "./server.js";

function draw() {
  const { min_confidence: least, threshold, empty_scene: hasScene, changeable } = state.gallery;
  $("least").value = 100 * (least ?? 0);
  setText($("least-value"), least === null ? `a gap of ${threshold} decides` : percent(least));
  setText(
    $("scene-text"),
    hasScene
      ? "Things are found where the view differs from it. If the light changes a lot, capture it again."
      : "None yet, so the whole view is named as one thing. For a fixed camera, capture it under the picture.",
  );
  $("forget-scene").parentElement.hidden = !hasScene;
  $("scene-text").parentElement.hidden = state.gallery.locates;
  $("downloads").hidden = !changeable;
}

function drawLock() {
  const { locked } = state.live;
  $("lock").hidden = typeof locked !== "boolean";
  $("lock").setAttribute("aria-pressed", Boolean(locked));
}

async function toggleLock() {
  const locked = !state.live.locked;
  if (locked) toast("Finding the exposure and focus…");
  await post("camera", { locked });
  return locked ? "Exposure and focus are locked, now and after a restart." : "Exposure and focus follow the scene.";
}

export function startSettings() {
  const least = $("least");
  least.oninput = () => setText($("least-value"), percent(least.value / 100));
  least.onchange = () => act(() => post("settings", { min_confidence: least.value / 100 }).then(() => null));
  $("forget-scene").onclick = () =>
    act(() => post("remove", { background: true }).then(() => "Forgot the empty scene."));
  $("lock").onclick = () => act(toggleLock, { undoable: false });
  onChange(["gallery"], draw);
  onChange(["live"], drawLock);
}
