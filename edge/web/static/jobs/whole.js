// Name what it sees: the whole picture is one thing or place.

import * as kit from "../kit.js";

const { state } = kit;

function teachStep(number, title, byCamera, byPhotos) {
  const actions = kit.hasCamera() ? { "Name this view": () => kit.nameShown() } : {};
  actions["Add photos"] = () => kit.addPhotos();
  return { heading: kit.stepOf(number, 3), title, text: kit.hasCamera() ? byCamera : byPhotos, actions };
}

function step() {
  const [count, { shown, gallery }] = [kit.labels().length, state];
  if (!gallery.entries) {
    return teachStep(
      1,
      "Teach the first thing",
      "Fill the view with it, and give it a name. Then add a few more views of it.",
      "Add about five photos of it. Or drop a folder here, with a subfolder for each name.",
    );
  }
  if (count === 1 && !kit.isSkipped("second")) {
    const text = "It learns from what differs, so teach each thing that it must tell apart.";
    const next = teachStep(2, "Teach another", text, text);
    return { ...next, actions: { ...next.actions, "One is enough": () => kit.skip("second") } };
  }
  if (!shown) {
    const text = "Choose or drop a photo that it has not seen.";
    return { heading: kit.stepOf(3, 3), title: "Try it", text, actions: { "Try a photo": kit.chooseAndTry } };
  }
  const actions = { "Name this view": () => kit.nameShown() };
  if (!shown.name) {
    const text = "If a name is wrong or missing, give the right one. Views that it was not sure of wait under Review.";
    return { heading: "Ready", title: "It names what it sees", text, actions };
  }
  const isKnown = shown.whole.label !== null || shown.empty;
  return {
    heading: "Ready",
    title: isKnown ? "It names what it sees" : "It is not sure of this",
    text: isKnown
      ? "If a name is wrong, give the right one, and it learns from that."
      : "If this is one of your things, name it, and it learns this view too.",
    actions,
  };
}

function banner({ whole, empty }) {
  if (empty) return { text: "Nothing there" };
  const text = state.gallery.entries ? kit.verdict(whole) : "Tap to name";
  return { text, tone: whole.label === null ? "unknown" : "known", tap: () => kit.nameShown() };
}

export default {
  order: 1,
  title: "Name what it sees",
  when: "One thing or place fills the view: a product, a hand sign, a digit, a room.",
  picture: `<rect class="ground" width="120" height="80"/>
    <path class="thing" d="M40 18h34v30a12 12 0 0 1-12 12H52a12 12 0 0 1-12-12zM74 24h6a10 10 0 0 1 0 22h-6v-5h6a5 5 0 0 0 0-12h-6z"/>
    <path class="known" d="M8 20V8h12M100 8h12v12M112 60v12h-12"/><rect class="known filled" x="8" y="63" width="34" height="10" rx="3"/>`,
  step,
  tools: () => [kit.pauseTool(), kit.cropTool(), kit.lockTool(), kit.photoTool()],
  cards: () => [kit.teachByName(), kit.countsCard()],
  settings: () => [
    kit.confidenceSetting(),
    kit.sceneSetting(
      "If the camera is fixed, show it the view with nothing in it. It then finds and counts each thing.",
    ),
  ],
  banner,
  tap: () => state.shown.empty || kit.nameShown(),
  pointing: false,
  review: true,
};
