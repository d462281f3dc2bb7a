// Check parts: it learns what good ones look like, and shows where another differs.

import * as kit from "../kit.js";

const { state } = kit;
const SIDE = 32; // cells of a heat map
const APART = 0.15; // of the picture: how far a passing part moves before it is learned again

const hasScene = () => state.gallery.empty_scene;
const goodCount = () => state.gallery.labels.find(({ label }) => label === "good")?.entries ?? 0;
const isReady = () => goodCount() >= state.gallery.fewest_good;
const toneOf = ({ label }) => (label === "good" ? "known" : label === "defect" ? "bad" : "unknown");

/** A track's verdict may be from other frames, and then this one's anomaly is left out. */
function words({ label, anomaly }) {
  const agrees = anomaly !== undefined && anomaly > 1 === (label === "defect");
  return `${label === "good" ? "Good" : "Defect"}${agrees ? ` ${anomaly.toFixed(2)}` : ""}`;
}

/** thing: one part in the picture, or nothing for all of that. */
const send = (still, label, thing) =>
  kit.post("inspection/teach", { label, at: thing?.centre }, { still, name: still.name });

const teach = (still, label, thing) =>
  kit.act(async () => {
    const { names } = await send(still, label, thing);
    return !names.length ? "" : `Learned it as ${label === "good" ? "good" : "a defect"}.`;
  });

/** Stop the view, and ask about the part in it. */
function ask(thing) {
  if (!state.gallery.changeable) return;
  if (thing?.partial) return kit.toast("Wait until all of the part is in view.");
  const wasFrozen = kit.isFrozen();
  const still = kit.freeze();
  kit.pin(still).catch(() => {});
  const end = () => (kit.setMode(null), wasFrozen || kit.backToLive());
  const answer = (label) => async () => (await teach(still, label, thing), end());
  kit.setMode({
    hint: "What is this part really?",
    items: (view) => [...marks(view), ...(thing ? [{ key: "chosen", box: thing.box, tone: "guide" }] : [])],
    buttons: { Cancel: end, "It is a defect": answer("defect"), "It is good": answer("good") },
    cancel: end,
  });
}

/** Learn each part that passes as good, at a few places along its way, until the person says it is enough. */
async function learnPassing() {
  const [places, end] = [new Map(), () => kit.setMode(null)];
  const isNew = ({ track, centre: [x, y], partial }) =>
    Number.isInteger(track) && !partial && !places.get(track)?.some(([u, v]) => Math.hypot(x - u, y - v) < APART);
  const mode = {
    hint: () => `Let only good parts pass. It has ${kit.counted(goodCount(), "picture")}.`,
    buttons: { Done: end },
  };
  kit.backToLive();
  kit.setMode({ ...mode, items: (view) => kit.thingItems(view).map((item) => ({ ...item, text: "" })) });
  for (const own = state.mode; state.mode === own; await kit.sleep(100)) {
    const still = state.shown;
    const thing = !still.name && still.things.find(isNew);
    if (!thing) continue;
    places.set(thing.track, [...(places.get(thing.track) ?? []), thing.centre]);
    // The server refuses a speck, or two parts that touch.
    await send(still, "good", thing).catch(
      (error) => error.status === 400 || (end(), kit.toast(error.message, { failed: true })),
    );
  }
}

const canvases = new Map();

function heatItem({ heat: { box, cells } }, key) {
  if (!canvases.has(key)) canvases.set(key, kit.element("canvas", { width: SIDE, height: SIDE }));
  const [image, colours] = [canvases.get(key), state.gallery.heat_colours];
  if (image.cells !== cells) {
    const pixels = new Uint8ClampedArray([...atob(cells)].flatMap((level) => colours[level.charCodeAt(0)]));
    Object.assign(image, { cells }).getContext("2d").putImageData(new ImageData(pixels, SIDE), 0, 0);
  }
  return { key: `heat ${key}`, image, box };
}

/** The heat map and the defects of the whole picture, or of each part. */
const marks = (view) =>
  (view.things.length ? view.things : [view]).flatMap((part, at) => [
    ...(part.heat && state.gallery.heat_colours ? [heatItem(part, at)] : []),
    ...(part.defects ?? []).map((box, rank) => ({ key: `defect ${at} ${rank}`, box, tone: "bad", dashed: true })),
  ]);

const items = (view) => [
  ...marks(view),
  ...kit.thingItems(view, ask).map((item, at) => {
    const thing = view.things[at];
    return {
      ...item,
      tone: toneOf(thing),
      text: thing.label ? words(thing) : isReady() ? "Not inspected" : "Tap to teach",
    };
  }),
];

function banner(view) {
  if (hasScene())
    return view.scene === "changed" ? { text: "This is not the empty scene" } : view.empty && { text: "Nothing there" };
  return { text: view.label ? words(view) : "Tap to teach", tone: toneOf(view), tap: () => ask() };
}

const addPhotos = (label) => () => kit.addPhotos(label);

function teachActions() {
  if (!kit.hasCamera()) return { "Add photos of good parts": addPhotos("good") };
  if (!hasScene())
    return { "This part is good": () => teach(state.shown, "good"), "Add photos of good parts": addPhotos("good") };
  return goodCount() ? { "Learn the parts that pass": learnPassing } : {};
}

function step() {
  const { gallery, shown } = state;
  const [count, enough] = [goodCount(), gallery.advised_good];
  if (kit.sceneStep()) return kit.sceneStep();
  if (count < enough && !(isReady() && kit.isSkipped("more"))) {
    const how = !kit.hasCamera()
      ? `Add about ${enough} photos, each of another good part, all taken in the same way.`
      : hasScene()
        ? "Tap a good part that lies alone. After that it can learn the ones that pass."
        : `Crop to where the part lies. Then show it about ${enough} good parts, one at a time.`;
    const belt = !gallery.entries && !hasScene() ? { "Parts pass on a belt": kit.captureScene } : {};
    const needs = isReady()
      ? "It inspects already, and sees slighter flaws with more."
      : `It needs ${gallery.fewest_good - count} more to start.`;
    return {
      heading: kit.stepOf(1, 2),
      title: count ? `Show it good parts: ${count} of ${enough}` : "Show it good parts",
      text: `${how} ${count ? needs : hasScene() ? "" : "For a belt, clear the view first."}`,
      actions: { ...teachActions(), ...belt, ...(isReady() ? { "That is enough": () => kit.skip("more") } : {}) },
    };
  }
  if (!shown) {
    const text = "Choose or drop a photo of a part that it has not seen.";
    return { heading: kit.stepOf(2, 2), title: "Try it", text, actions: { "Try a photo": kit.chooseAndTry } };
  }
  if (hasScene() && kit.hasCamera() && !gallery.line && !kit.isSkipped("line")) {
    const actions = { "Add a counting line": kit.editLine, "Not now": () => kit.skip("line") };
    return {
      heading: kit.stepOf(2, 2),
      title: "Count the rejects",
      text: "Each part gets one verdict as it crosses a line.",
      actions,
    };
  }
  const text = "Above 1 a part is a defect, and red shows where. If a verdict is wrong, tap it and say so.";
  return { heading: "Ready", title: "It checks each part", text };
}

function rejected(strictness) {
  const anomalies = state.gallery.taught_anomalies ?? [];
  const count = anomalies.filter((anomaly) => anomaly * strictness > 1).length;
  return `rejects ${kit.percent(count / (anomalies.length || 1))} of the good parts`;
}

const strictness = () =>
  kit.slider({
    id: "strictness",
    title: "Strictness",
    text: "Stricter catches slighter flaws. The share is of the taught good parts, each judged as if it were new.",
    min: 0.5,
    max: 2,
    step: 0.02,
    stored: () => state.gallery.strictness,
    save: (value) => kit.post("inspection/strictness", { strictness: value }),
    words: rejected,
  });

function teachCard() {
  const passing = kit.button("Learn the parts that pass", learnPassing, { needs: "camera changes" });
  const photos = (label) => kit.button(`Add ${label} photos`, addPhotos(label), { needs: "changes" });
  const text = "Examples of defects are optional. They only tighten the limit.";
  return kit.card(
    "Teach more",
    kit.row(photos("good"), photos("defect"), kit.onlyIf(hasScene, passing)),
    kit.hint(text),
  );
}

/** Photos in folders such as good/ and bad/ are sorted already. A folder of any other name says nothing of its parts. */
async function dropped(files) {
  const folders = files.flatMap(({ folder = "" }) => folder.toLowerCase().split("/"));
  if (folders.some((name) => state.gallery.verdicts.includes(name))) return kit.tryOrTeach(files);
  if (files.length === 1 || !state.gallery.changeable) return kit.tryPhoto(files[0]);
  const question = { title: `Are these ${files.length} parts all good?`, verb: "Teach as good" };
  if (await kit.confirm({ ...question, text: "Examples of defects go in under Teach more." }))
    kit.teachPhotos(files, "good");
}

export default {
  order: 5,
  title: "Check parts",
  when: "You have good parts, and want to know whether another differs, and where.",
  picture: `<rect class="ground" width="120" height="80"/><circle class="thing" cx="33" cy="40" r="18"/>
    <rect class="known" x="10" y="17" width="46" height="46" rx="3"/>
    <path class="thing" d="M96 24.4A18 18 0 1 0 104.6 36.2L92 37z"/><rect class="bad" x="88" y="20" width="21" height="21" rx="3"/>`,
  step,
  tools: () => [kit.pauseTool(), kit.onlyIf(hasScene, kit.lineTool()), kit.cropTool(), kit.lockTool(), kit.photoTool()],
  cards: () => [
    kit.onlyIf(isReady, strictness()),
    kit.onlyIf(isReady, kit.countsCard()),
    kit.onlyIf(isReady, teachCard()),
  ],
  settings: () => [kit.sceneSetting("With one, each part on a belt is checked by itself. Show it before any part.")],
  items,
  banner,
  tap: () => hasScene() || ask(),
  pointing: false,
  dropped,
  reviewWords: {
    title: "Rejects",
    hint: "Say whether each was really a defect, and it learns from that view.",
    empty: "Each part that fails appears here.",
  },
  review: (item) => kit.act(() => kit.showStill({ recent: item.id }).then(() => ask(item.centre && item))),
};
