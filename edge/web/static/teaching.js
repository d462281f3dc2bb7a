// Teaching from the view: a tap on a thing, and a held button.

import { $, button, card, counted, drawn, element, hint, setText, sleep } from "./dom.js";
import { askAbout } from "./naming.js";
import { addPhotos, newBatch, taught } from "./photos.js";
import { act, pin, post, toast } from "./server.js";
import { WHOLE, backToLive, cutOut, hold } from "./stage.js";
import { hasCamera, state } from "./state.js";

const HOLD_PERIOD = 400; // milliseconds, in which a hand can turn a thing a little
const MOST_HELD = 30;
const STILL = 0.02; // of the picture, in that time

/** Ask for a name, and teach it. thing: one in the picture that is shown, or nothing for all of that. */
export async function nameShown(thing) {
  const still = state.shown;
  hold("naming", true);
  pin(still).catch(() => {}); // now, while the server still has the frame itself
  const label = await askAbout(thing ?? still.whole, cutOut(thing?.box ?? state.gallery.crop ?? WHOLE));
  if ($("items").contains(document.activeElement)) $("stage").focus();
  hold("naming", false);
  if (!label) return;
  await act(async () => {
    const { names } = await post("teach", undefined, { still, label, name: still.name, at: thing?.centre });
    return taught(names, thing?.partial ? "partial view" : "view");
  });
}

/** The thing that a held button follows, if this view of it is worth teaching. It never passes to another track.
 * One at an edge counts only if it stays there, as in a hand: the end of a part that slides in looks like any other's. */
function follower() {
  let track;
  let before = [];
  return ({ things }) => {
    const stays = ({ box }) => before.some((old) => old.box.every((side, at) => Math.abs(side - box[at]) < STILL));
    const fit = things.filter((thing) => Number.isInteger(thing.track) && (!thing.partial || stays(thing)));
    before = things;
    track ??= fit[0]?.track;
    return fit.find((thing) => thing.track === track);
  };
}

/** isHeld: whether to go on. tell: gets the number of views so far. */
async function teachWhileHeld(label, isHeld, tell) {
  const [batch, follow] = [newBatch(), state.job.items ? follower() : null];
  let count = 0;
  backToLive();
  while (state.shown.name && isHeld()) await sleep(50);
  do {
    const [still, rested] = [state.shown, sleep(HOLD_PERIOD)];
    const thing = follow?.(still);
    if (!still.name && (thing || !follow)) {
      ({ count } = await post("upload", undefined, { batch, count, still, label, at: thing?.centre, distinct: 1 }));
    }
    tell(count);
    await rested;
  } while (isHeld() && count < MOST_HELD);
  if (!count) throw new Error("Nothing was taught. Hold the button while the thing is all in view.");
  return taught((await post("teach", undefined, { batch })).names, "view");
}

function holdButton(field) {
  const node = button("Hold to teach", null, { needs: "camera changes", className: "hold" });
  let held = false;
  const release = () => (held = false);
  const start = async () => {
    if (!field.value.trim()) {
      toast("First say what it is.");
      return setTimeout(() => field.focus());
    }
    if (node.classList.contains("held")) return;
    held = true;
    node.classList.add("held");
    const tell = (count) => setText(node, count ? `${counted(count, "view")}…` : "Waiting for it…");
    await act(() => teachWhileHeld(field.value.trim(), () => held, tell));
    node.classList.remove("held");
    setText(node, "Hold to teach");
  };
  return Object.assign(node, {
    onpointerdown(event) {
      node.setPointerCapture(event.pointerId);
      if (event.button === 0 && !node.disabled) start();
    },
    onkeydown(event) {
      if (![" ", "Enter"].includes(event.key)) return;
      event.preventDefault();
      if (!event.repeat) start();
    },
    // A screen reader clicks with neither a pointer nor a key.
    onclick: ({ detail }) => detail === 0 && !held && (start(), release()),
    onlostpointercapture: release,
    onkeyup: release,
    onblur: release,
    oncontextmenu: () => false,
  });
}

/** A card on which a name is typed, and then taught with a held button or with photos. isReady: whether to show it. */
export function teachByName(isReady = () => true) {
  const field = element("input", { id: "label", maxLength: 100, placeholder: "What is it?", autocomplete: "off" });
  for (const [name, value] of Object.entries({ list: "labels", autocapitalize: "none" }))
    field.setAttribute(name, value);
  const photos = button("Add photos", () => addPhotos(field.value.trim()), { needs: "changes" });
  const words = hasCamera()
    ? "Hold the button while you turn the thing, and it learns each side."
    : "You can also drop photos on this page, or a folder with a subfolder for each name.";
  const node = card(
    element("h2", {}, element("label", { htmlFor: "label" }, "Teach by name")),
    field,
    element("div", { className: "row even" }, holdButton(field), photos),
    hint(words),
  );
  return drawn(node, () => (node.hidden = !(state.gallery.changeable && isReady())));
}
