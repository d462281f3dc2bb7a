// Find cards and covers: each is taught from one clean picture, and found wherever it lies in the view.

import * as kit from "../kit.js";

const { state } = kit;
const stem = ({ name }) => name.replace(/\.[^.]*$/, "");

/** One picture is enough for each, so loose files may each be a label of their own. */
async function teachCovers(files) {
  if (files.some(({ folder }) => !folder) && files.length === 1) {
    const label = await kit.askName({ title: "What is it called?", verb: "Teach", value: stem(files[0]) });
    return label && kit.teachPhotos(files, label);
  }
  const byFolder = new Set(files.map(({ folder }) => folder)).size > 1;
  if (byFolder) return kit.nameAndTeach(files);
  const question = {
    title: `Teach ${kit.counted(files.length, "picture")}?`,
    text: "Each takes the name of its file. You can rename them under Gallery.",
    verb: "Teach",
  };
  if (await kit.confirm(question)) await kit.teachPhotos(files, stem);
}

const addCovers = () => kit.choosePhotos(true, teachCovers);

/** A view has clutter, which would be taught too. So the thing is cut out of it first. */
function cutAndTeach() {
  const still = kit.freeze();
  const save = async (box) => {
    const label = await kit.askName({ title: "What is it called?", verb: "Teach", picture: kit.cutOut(box) });
    const teach = async () => kit.taught((await kit.post("keypoints/cut", { label, box }, { still })).names, "picture");
    if (!label || !(await kit.act(teach))) return false;
    if (still.recent || !still.name) kit.backToLive();
    return true;
  };
  const points = still.things.find(({ label }) => label === null)?.box ?? [0.25, 0.15, 0.75, 0.85];
  kit.editShape("box", { points, hint: "Drag tightly around the card or cover.", verb: "Name it", save });
}

function step() {
  const { gallery, shown } = state;
  const cut = shown && { "Cut one out of this view": cutAndTeach };
  if (!gallery.entries) {
    return {
      heading: kit.stepOf(1, 2),
      title: "Add a picture of each",
      text: "One clean picture, straight on and with nothing around it, is enough. A scan or a publisher's picture is best.",
      actions: { "Add pictures": addCovers, ...cut },
    };
  }
  if (!shown) {
    const text = "Choose or drop a photo with some of them in it. They may be tilted, or partly covered.";
    return { heading: kit.stepOf(2, 2), title: "Try it", text, actions: { "Try a photo": kit.chooseAndTry } };
  }
  const isFound = shown.things.some(({ label }) => label !== null);
  return {
    heading: "Ready",
    title: isFound ? "It finds what you taught" : "It finds none in this view",
    text: isFound
      ? "Tap one to see the taught pictures that are nearest."
      : "Bring one closer, and avoid glare. If it is a new one, teach it.",
    actions: { "Add pictures": addCovers, ...cut },
  };
}

export default {
  order: 6,
  title: "Find cards and covers",
  when: "Flat, printed things in a cluttered view: cards, books, boxes, labels.",
  picture: `<rect class="ground" width="120" height="80"/>
    <path class="thing" d="m16 18 32-7 10 48-32 8z"/><circle class="ground" cx="35" cy="31" r="8"/><path class="known" d="m16 18 32-7 10 48-32 8z"/>
    <path class="other" d="m76 16 32 8-12 46-32-9z"/><path class="ground" d="m76 48 12-18 6 23z"/><path class="known" d="m76 16 32 8-12 46-32-9z"/>`,
  step,
  tools: () => [kit.pauseTool(), kit.onlyIf(kit.hasCamera, kit.cropTool()), kit.lockTool(), kit.photoTool()],
  cards: () => [kit.countsCard()],
  settings: () => [kit.confidenceSetting()],
  items: (view) => kit.thingItems(view, (thing) => kit.showNearest(thing, kit.cutOut(thing.box))),
  dropped: (files) => (files.length > 1 || !state.gallery.entries ? teachCovers(files) : kit.tryPhoto(files[0])),
  review: async ({ id }) => (await kit.act(() => kit.showStill({ recent: id }).then(() => null))) && cutAndTeach(),
};
