// Dragging a line or a box. Either is four fractions of the picture: two points.

import { counted } from "./dom.js";
import { confirm } from "./naming.js";
import { around, clamp, middle } from "./overlay.js";
import { act, post } from "./server.js";
import { WHOLE, setMode } from "./stage.js";
import { state } from "./state.js";

const LEAST = 0.05; // of the picture, between the two points

/** A grip has a name and the positions of the numbers that it moves. */
const SHAPES = {
  line: {
    grips: { "Move the line": [0, 1, 2, 3], "First end": [0, 1], "Second end": [2, 3] },
    settled: (points) => (Math.hypot(points[2] - points[0], points[3] - points[1]) >= LEAST ? points : null),
  },
  box: {
    grips: {
      "Move the box": [0, 1, 2, 3],
      "Top left": [0, 1],
      "Top right": [2, 1],
      "Bottom left": [0, 3],
      "Bottom right": [2, 3],
    },
    settled(points) {
      const box = around([points.slice(0, 2), points.slice(2)]);
      return Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST ? box : null;
    },
  },
};

/** A mode for dragging a "line" or a "box" that stays within `limits`. A drag that starts on no grip draws a new one.
 * save: gets the points, and returns whether the mode is over. clear: the text of a button that saves null. */
export function editShape(shape, { points, limits = WHOLE, hint, save, verb = "Save", clear }) {
  const { grips, settled } = SHAPES[shape];
  const inside = (value, at) => Number(clamp(value, limits[at % 2], limits[2 + (at % 2)]).toFixed(3));
  const set = (values) => (points = settled(values.map(inside)) ?? points);
  const shift = (moves, by) => {
    const allowed = by.map((distance, axis) => {
      const values = moves.filter((at) => at % 2 === axis).map((at) => points[at]);
      return clamp(distance, limits[axis] - Math.min(...values), limits[2 + axis] - Math.max(...values));
    });
    const shifted = points.map((value, at) => value + (moves.includes(at) ? allowed[at % 2] : 0));
    points = settled(shifted) ?? points;
  };
  const end = async (value) => (await save(value && value.map(inside))) && state.mode === mode && setMode(null);
  const grip = ([name, moves]) => ({
    key: name,
    name: `${name}, with the arrow keys`,
    point: moves.length === 2 ? moves.map((at) => points[at]) : middle(points),
    grip: true,
    tone: "guide",
    move: (by) => shift(moves, by),
  });
  const mode = {
    hint,
    get [shape === "box" ? "crop" : "line"]() {
      return points;
    },
    items: () => Object.entries(grips).map(grip),
    drag: (from, to) => set([...from, ...to]),
    buttons: { ...(clear ? { [clear]: () => end(null) } : {}), Cancel: () => setMode(null), [verb]: () => end(points) },
  };
  set(points);
  setMode(mode);
}

const store = (key, value) =>
  act(async () => `${(await post("settings", { [key]: value }))[key] ? "Saved" : "Removed"} the ${key}.`);

export function editLine() {
  const { line, crop } = state.gallery;
  const limits = crop ?? WHOLE;
  const [across] = middle(limits);
  editShape("line", {
    points: line ?? [across, limits[1], across, limits[3]],
    limits,
    hint: "Drag the line across the path that things take.",
    clear: line && "No line",
    save: (points) => store("line", points),
  });
}

/** Kept pictures hold only the crop, so a narrower one loses a part of each. */
async function mayCut(crop) {
  const { entries, empty_scene: hasScene, crop_cuts: cuts, crop: old } = state.gallery;
  const kept = [entries && counted(entries, "taught picture"), hasScene && "the empty scene"].filter(Boolean);
  if (!crop || !cuts || !kept.length || String(crop) === String(old)) return true;
  return confirm({
    title: "Cut the taught pictures down?",
    text: `All that lies outside the new crop is discarded from ${kept.join(" and ")}. Only Undo brings it back.`,
    verb: "Cut them down",
  });
}

export function editCrop() {
  const { crop } = state.gallery;
  editShape("box", {
    points: crop ?? [0.1, 0.1, 0.9, 0.9],
    hint: "Drag around the part that matters. The camera ignores the rest.",
    clear: crop && "Whole view",
    save: async (points) => (await mayCut(points)) && store("crop", points),
  });
}
