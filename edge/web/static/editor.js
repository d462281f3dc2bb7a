// Dragging the counting line and the crop. Both are four fractions of the picture: two points.

import { $, element, place } from "./dom.js";
import { act, onChange, post, state } from "./server.js";
import { drawGuides } from "./stage.js";

const LEAST = 0.05; // of the picture, between the two points
const STEP = 0.01; // for an arrow key, and five times that with Shift

/** A grip has a name and the positions of the numbers that it moves. */
const KINDS = {
  line: {
    hint: "Drag the line across the path that things take.",
    clear: "No line",
    first: ([left, top, right, bottom]) => [(left + right) / 2, top, (left + right) / 2, bottom],
    grips: { "Move the line": [0, 1, 2, 3], "First end": [0, 1], "Second end": [2, 3] },
    settled: (points) => (Math.hypot(points[2] - points[0], points[3] - points[1]) >= LEAST ? points : null),
  },
  crop: {
    hint: "Drag around the part that matters. The rest is ignored, and cut from the taught pictures.",
    clear: "Whole view",
    first: () => [0.1, 0.1, 0.9, 0.9],
    grips: {
      "Move the crop": [0, 1, 2, 3],
      "Top left": [0, 1],
      "Top right": [2, 1],
      "Bottom left": [0, 3],
      "Bottom right": [2, 3],
    },
    settled([x1, y1, x2, y2]) {
      const box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
      return Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST ? box : null;
    },
  },
};

let editing = null; // "line" or "crop"
let points;

function draw() {
  if (!editing) return drawGuides(state.gallery);
  drawGuides({ ...state.gallery, [editing]: points });
  for (const node of $("handles").children) {
    const moved = node.moves?.map((at) => points[at]);
    place(node, !moved ? points : moved.length === 2 ? moved : [(moved[0] + moved[2]) / 2, (moved[1] + moved[3]) / 2]);
  }
}

/** Shift some of the numbers in `from`, no farther than keeps them all in the picture. */
function shift(from, moves, by) {
  const allowed = by.map((distance, axis) => {
    const values = moves.filter((at) => at % 2 === axis).map((at) => from[at]);
    return Math.min(Math.max(distance, -Math.min(...values)), 1 - Math.max(...values));
  });
  const shifted = from.map((value, at) => Number((value + (moves.includes(at) ? allowed[at % 2] : 0)).toFixed(3)));
  points = KINDS[editing].settled(shifted) ?? points;
  draw();
}

/** A drag that starts on no grip draws a new one. */
function drag(start) {
  const area = $("stage").getBoundingClientRect();
  const [x, y] = [(start.clientX - area.left) / area.width, (start.clientY - area.top) / area.height];
  const [from, moves] = start.target.moves
    ? [points, start.target.moves]
    : [
        [x, y, x, y],
        [2, 3],
      ];
  const handles = $("handles");
  handles.setPointerCapture(start.pointerId);
  handles.onpointermove = ({ clientX, clientY }) =>
    shift(from, moves, [(clientX - start.clientX) / area.width, (clientY - start.clientY) / area.height]);
  handles.onlostpointercapture = () => (handles.onpointermove = null);
}

function nudge(event) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (direction)
    shift(
      points,
      event.target.moves,
      direction.map((sign) => sign * STEP * (event.shiftKey ? 5 : 1)),
    );
  else if (event.key === "Enter") save(points);
  else return;
  event.preventDefault();
}

export function edit(kind) {
  const ended = editing;
  editing = kind;
  $("tools").hidden = Boolean(kind);
  $("editing").hidden = $("handles").hidden = !kind;
  document.body.classList.toggle("adjusting", Boolean(kind));
  if (kind) {
    const { hint, clear, first, grips } = KINDS[kind];
    points = state.gallery[kind] ?? first(state.gallery.crop ?? [0, 0, 1, 1]);
    const buttons = Object.entries(grips).map(([name, moves]) =>
      element("button", {
        className: `grip ${moves.length > 2 ? "middle" : ""}`,
        "aria-label": `${name}, with the arrow keys`,
        moves,
      }),
    );
    $("handles").replaceChildren(...(kind === "crop" ? [element("div", { className: "frame" })] : []), ...buttons);
    $("edit-hint").textContent = hint;
    Object.assign($("edit-clear"), { textContent: clear, hidden: !state.gallery[kind] });
    buttons[0].focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (ended) {
    $(`edit-${ended}`).focus({ preventScroll: true });
  }
  draw();
}

async function save(value) {
  const kind = editing;
  const saved = await act(async () => {
    await post("settings", { [kind]: value });
    return `${value ? "Saved" : "Removed"} the ${kind}.`;
  });
  if (saved) edit(null);
}

export function startEditor() {
  for (const kind of Object.keys(KINDS)) $(`edit-${kind}`).onclick = () => edit(kind);
  Object.assign($("handles"), { onpointerdown: drag, onkeydown: nudge });
  $("edit-save").onclick = () => save(points);
  $("edit-clear").onclick = () => save(null);
  $("edit-cancel").onclick = () => edit(null);
  addEventListener("keydown", ({ key }) => key === "Escape" && editing && edit(null));
  onChange(["gallery"], draw);
}
