// Count things on a belt: whatever differs from the empty scene is a thing, and is named and counted.

import * as kit from "../kit.js";

const { state } = kit;
const hasScene = () => state.gallery.empty_scene;

function step() {
  const { gallery, shown } = state;
  const [byCamera, photo] = [kit.hasCamera(), { "Choose a photo": kit.chooseAndTry }];
  if (kit.sceneStep()) return kit.sceneStep();
  if (!hasScene()) {
    return {
      heading: kit.stepOf(1, 3),
      title: "Show it the empty scene",
      text: byCamera
        ? "Fix the camera, crop if you need to, and clear the view. A belt can keep running."
        : "Choose or drop a photo of the place with nothing in it. All photos must be from the same fixed camera.",
      actions: { [kit.captureText()]: kit.captureScene },
    };
  }
  if (!gallery.entries) {
    return {
      heading: kit.stepOf(2, 3),
      title: "Tap a thing to name it",
      text: byCamera
        ? "Put one in view, or let it pass by. If it is too quick, it waits for you under Review."
        : "Choose or drop a photo with things in it, and tap one.",
      actions: byCamera ? {} : photo,
    };
  }
  if (byCamera && !gallery.line && !kit.isSkipped("line")) {
    return {
      heading: kit.stepOf(3, 3),
      title: "Count what passes",
      text: "Name other things in the same way. A line counts each one once, as it crosses.",
      actions: { "Add a counting line": kit.editLine, "Not now": () => kit.skip("line") },
    };
  }
  if (byCamera && !shown?.name) {
    if (!state.recent.length) return null;
    const text = "Name them under Review, and it learns from those views.";
    const actions = { "Open Review": () => kit.$("tab-review").click() };
    return {
      heading: "Ready",
      title: `It was not sure of ${kit.counted(state.recent.length, "thing")}`,
      text,
      actions,
    };
  }
  const unknown = shown?.things.filter(({ label, partial }) => label === null && !partial).length;
  return {
    heading: "Ready",
    title: unknown ? `It is not sure of ${kit.counted(unknown, "thing")}` : "Count another photo",
    text: unknown
      ? "Tap each and name it, and it learns from that view."
      : "If a name is wrong, tap it and give the right one.",
    actions: photo,
  };
}

function banner({ empty, scene }) {
  const text = scene === "changed" ? "This is not the empty scene" : empty ? "Nothing there" : null;
  return text && { text };
}

export default {
  order: 2,
  title: "Count things on a belt",
  when: "The camera is fixed, and things pass or lie apart on a ground that can be empty.",
  picture: `<rect class="ground" width="120" height="80"/><rect class="other" y="20" width="120" height="40" opacity=".25"/>
    <circle class="thing" cx="22" cy="38" r="8"/><rect class="known" x="10" y="26" width="24" height="24" rx="3"/>
    <path class="thing" d="m44 52 8-16 8 16z"/><rect class="known" x="40" y="32" width="24" height="24" rx="3"/>
    <circle class="thing" cx="100" cy="42" r="8"/><rect class="known" x="88" y="30" width="24" height="24" rx="3"/>
    <path class="guide" d="M76 8v64"/>`,
  step,
  tools: () => [kit.pauseTool(), kit.onlyIf(hasScene, kit.lineTool()), kit.cropTool(), kit.lockTool(), kit.photoTool()],
  cards: () => [
    kit.sceneCard(),
    kit.countsCard(),
    kit.onlyIf(() => state.shown?.name, kit.tallyCard()),
    kit.teachByName(hasScene),
  ],
  settings: () => [kit.confidenceSetting(), kit.sceneSetting("Nothing can be found until it has one.")],
  items: (view) => kit.thingItems(view, kit.nameShown),
  banner,
  dropped: (files) => (hasScene() ? kit.tryOrTeach(files) : kit.askIfEmpty(files[0])),
  review: true,
};
