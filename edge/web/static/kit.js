// All that a file in jobs/ may use. job.js says what such a file holds.

export * from "./controls.js";
export * from "./dom.js";
export { editCrop, editLine, editShape } from "./editor.js";
export { isSkipped, skip, stepOf } from "./job.js";
export { askAbout, askName, chips, confirm, showNearest } from "./naming.js";
export { around, clamp, middle } from "./overlay.js";
export {
  addPhotos,
  chooseAndTry,
  choosePhotos,
  nameAndTeach,
  taught,
  teachPhotos,
  tryOrTeach,
  upload,
} from "./photos.js";
export * from "./scene.js";
export { act, asSeen, get, note, pin, post, toast } from "./server.js";
export { WHOLE, backToLive, cutOut, freeze, isFrozen, setMode, showStill, thingItems, tryPhoto } from "./stage.js";
export { hasCamera, labels, onChange, redraw, state } from "./state.js";
export { nameShown, teachByName } from "./teaching.js";
