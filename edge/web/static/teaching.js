// Every way to teach: a tap on a thing, a held button, photos, and the empty scene.

import { $, counted, sleep } from "./dom.js";
import { askAbout, askName } from "./naming.js";
import { act, post, state, toast, update } from "./server.js";
import { backToLive, cutOut, hold, isFrozen, tryPhoto } from "./stage.js";

const WHOLE = [0, 0, 1, 1];
const HOLD_PERIOD = 400; // milliseconds, in which a hand can turn a thing a little
const MOST_HELD = 30;
const STILL = 0.02; // of the picture, in that time

const newBatch = () => Math.random().toString(36).slice(2);
export const taught = (label, warnings) => [`Taught ${label}.`, ...warnings].join(" ");

/** thing: one in the picture that is shown, or null for all of it. */
export async function teachChosen(thing) {
  const { picture, name, whole } = state.shown;
  hold("naming", true);
  const label = await askAbout(thing ?? whole, cutOut(thing?.box ?? state.gallery.crop ?? WHOLE));
  if ($("boxes").contains(document.activeElement)) document.activeElement.blur();
  hold("naming", false);
  if (!label) return;
  if (!name) backToLive();
  await act(async () => taught(label, (await post("teach", picture, { label, name, at: thing?.centre })).warnings));
}

/** Photos that are refused do not stop the others. */
export function teachPhotos(files, label) {
  return act(async () => {
    const [batch, failures] = [newBatch(), []];
    for (const [at, file] of files.entries()) {
      toast(`Teaching photo ${at + 1} of ${files.length}…`);
      await post("teach", file, { label, batch, name: file.name }).catch(({ message }) =>
        failures.push(message.replace(/^The picture/, () => file.name)),
      );
    }
    if (failures.length === files.length) throw new Error(failures[0]);
    const left = failures.length ? ` ${failures.length} left out. ${failures[0]}` : "";
    return `Taught ${counted(files.length - failures.length, "photo")} of ${label}.${left}`;
  });
}

async function nameAndTeach(files, label) {
  label ||= await askName({
    title: `What ${files.length > 1 ? `do these ${files.length} photos` : "does this photo"} show?`,
    verb: "Teach",
  });
  if (label) await teachPhotos(files, label);
}

function choosePhotos(multiple, onChosen) {
  const input = Object.assign($("files"), { multiple, value: "" });
  input.onchange = () => input.files.length && onChosen([...input.files]);
  input.click();
}

export const addPhotos = (label) => choosePhotos(true, (files) => nameAndTeach(files, label));

/** With no entries yet, a second capture is a correction. Later it is one more look, and the old one is still needed. */
export async function captureScene() {
  const { entries, empty_scene: had } = state.gallery;
  const picture = isFrozen() ? state.shown.picture : undefined; // else the server works it out from the frames to come
  backToLive();
  update("capturing", true);
  await act(async () => {
    const { warnings } = await post("scene", picture, { replace: entries ? 0 : 1 });
    return warnings.join(" ") || (had && entries ? "This now counts as empty too." : "Captured the empty scene.");
  });
  update("capturing", false);
}

/** The largest thing that is clear of the edges, or else one that stays at an edge, as in a hand.
 * A part that is still sliding in is neither, and its end looks like any other's. */
function thingToTeach(now, before) {
  const [left, top, right, bottom] = state.gallery.crop ?? WHOLE;
  const isClear = ({ box }) => Math.min(box[0] - left, box[1] - top, right - box[2], bottom - box[3]) > 0.001;
  const stays = ({ box }) => before.things.some((old) => old.box.every((side, at) => Math.abs(side - box[at]) < STILL));
  return now.things.find(isClear) ?? now.things.find(stays);
}

let held = false;

async function teachWhileHeld() {
  const [button, label] = [$("hold"), $("label").value.trim()];
  if (!label) {
    toast("First say what it is.");
    return setTimeout(() => $("label").focus());
  }
  if (button.classList.contains("held")) return;
  held = true;
  button.classList.add("held");
  backToLive();
  await act(async () => {
    const [batch, notes] = [newBatch(), []];
    let [count, before] = [0, { things: [] }];
    do {
      const [{ shown, gallery }, rested] = [state, sleep(HOLD_PERIOD)];
      const thing = thingToTeach(shown, before);
      before = shown;
      if (thing || !gallery.cuts_out) {
        const { names, warnings } = await post("teach", shown.picture, {
          label,
          batch,
          distinct: 1,
          at: thing?.centre,
        }).catch((error) => {
          if (!count) throw error;
          return { names: [], warnings: [] };
        });
        count += names.length;
        notes.push(...warnings);
      }
      button.textContent = count ? `${counted(count, "view")}…` : "Waiting for it…";
      await rested;
    } while (held && count < MOST_HELD);
    if (!count) throw new Error("Nothing was taught. Hold the button while the thing is all in view.");
    return taught(`${counted(count, "view")} of ${label}`, notes.slice(-1));
  });
  button.classList.remove("held");
  button.textContent = "Hold to teach";
}

function startHolding() {
  const [button, release] = [$("hold"), () => (held = false)];
  button.onpointerdown = (event) => {
    button.setPointerCapture(event.pointerId);
    if (event.button === 0 && !button.disabled) teachWhileHeld();
  };
  button.onkeydown = (event) => {
    if (![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) teachWhileHeld();
  };
  // A screen reader clicks with neither a pointer nor a key.
  button.onclick = ({ detail }) => detail === 0 && !held && (teachWhileHeld(), release());
  Object.assign(button, {
    onlostpointercapture: release,
    onkeyup: release,
    onblur: release,
    oncontextmenu: () => false,
  });
}

/** openLabel: gives the label whose pictures are on show, if any. Photos that are dropped then are taught as that. */
export function startTeaching(openLabel) {
  startHolding();
  $("scene").onclick = () => state.capturing || captureScene();
  $("add-photos").onclick = () => addPhotos($("label").value.trim());
  $("try").onclick = () => choosePhotos(false, ([file]) => tryPhoto(file));
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files") && !openLabel());
  };
  document.ondragleave = () => document.body.classList.remove("dropping");
  document.ondrop = (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    const files = [...event.dataTransfer.files];
    if (files.length > 1 || (files.length && openLabel())) nameAndTeach(files, openLabel());
    else if (files.length) tryPhoto(files[0]).then(() => $("tab-live").click());
  };
}
