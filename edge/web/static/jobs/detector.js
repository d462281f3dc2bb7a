// Count things that touch: a person taps each thing in a picture, and corrects what is proposed in the next.

import * as kit from "../kit.js";

const { state } = kit;
const COLOURS = ["#3ddc84", "#5ac8fa", "#ff7ab8", "#ffb020", "#c7a6ff", "#e6e65c", "#ff8a5c", "#ffffff"];
const GROWTH = 1.15; // for Larger and Smaller
const GUESSED = 0.03; // a first radius, of the longer side, until the server has measured one
const MEASURED_TAPS = 16; // after so many taps, a label's size stays as it is
const MOST_NAMED = 8; // things in a view that each get a caption
const ENOUGH = 3; // pictures

let waiting = []; // dropped photos that are still to be marked

const known = () => kit.labels().map(({ label }) => label);
const colourOf = (label, labels = known()) => COLOURS[labels.indexOf(label) % COLOURS.length];
const boxOf = ({ x, y, width, height }) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** The size of a round thing, as fractions of the picture on the stage. */
function round(radius) {
  const { width, height } = kit.$("canvas");
  const longer = Math.max(width, height);
  return { width: Math.min((2 * radius * longer) / width, 1), height: Math.min((2 * radius * longer) / height, 1) };
}

/** A found thing as a mark. The picture's edge may have cut its box, so its size comes from the longer half. */
function proposed({ label, centre: [x, y], box: [left, top, right, bottom] }) {
  const across = (middle, from, to) => Math.min(2 * Math.max(middle - from, to - middle), 1);
  return { label, x, y, width: across(x, left, right), height: across(y, top, bottom) };
}

async function firstMarks(still) {
  if (!still.entry) return still.things.filter(({ label }) => label !== null).map(proposed);
  const { marks } = await kit.post("detector/marks", { entry: still.entry });
  return marks.map(([label, x, y, width, height]) => ({ label, x, y, width, height }));
}

/** The marks of one picture while a person works on them. label: the one that a tap gives. */
class Draft {
  keys = 0;
  sized = new Set(); // labels whose size the person or the gallery has set

  constructor(still, marks) {
    this.still = still;
    this.marks = marks.map((mark) => ({ ...mark, key: this.keys++ }));
    this.labels = known();
    this.label = marks.at(-1)?.label ?? this.labels[0];
    for (const { label } of marks) this.sized.add(label);
    this.proposed = new Set(still.entry ? [] : this.sized); // labels
  }

  own = () => this.marks.filter(({ label }) => label === this.label);

  canResize = () => this.own().length > 0 && !this.proposed.has(this.label);

  clear() {
    this.marks = [];
    this.sized.clear();
    this.proposed.clear();
  }

  async chooseLabel() {
    const title = this.label ? "What will you tap next?" : "What are these things?";
    const label = await kit.askName({ title, verb: "Mark", offers: this.labels, placeholder: "Name, such as pill" });
    if (label && !this.labels.includes(label)) this.labels.push(label);
    this.label = label ?? this.label;
    return label;
  }

  /** That of the nearest marks of the label, since things may shrink with distance. */
  sizeAt(x, y) {
    const apart = (mark) => Math.hypot(mark.x - x, mark.y - y);
    const near = this.own()
      .sort((a, b) => apart(a) - apart(b))
      .slice(0, 3);
    if (!near.length) return round(GUESSED);
    return { width: median(near.map(({ width }) => width)), height: median(near.map(({ height }) => height)) };
  }

  async add([x, y], size) {
    if (!this.label && !(await this.chooseLabel())) return;
    if (size) this.sized.add(this.label);
    this.marks.push({ key: this.keys++, label: this.label, x, y, ...(size ?? this.sizeAt(x, y)) });
    kit.redraw();
    if (!this.sized.has(this.label)) await (this.measuring = this.measure());
  }

  async measure() {
    const [{ label }, own] = [this, this.own()];
    if (own.length > MEASURED_TAPS) return;
    const turn = (this.turn = {});
    const taps = own.map(({ x, y }) => [x, y]);
    const { radius } = await kit.post("detector/radius", { taps }, { still: this.still }).catch(() => ({}));
    if (!radius || turn !== this.turn || this.sized.has(label)) return;
    for (const mark of this.marks) if (mark.label === label) Object.assign(mark, round(radius));
    kit.redraw();
  }

  resize(factor) {
    this.sized.add(this.label);
    for (const mark of this.own())
      for (const side of ["width", "height"]) mark[side] = Math.min(mark[side] * factor, 1);
  }

  remove = (mark) => (this.marks = this.marks.filter((other) => other !== mark));

  /** A tap on a mark gives it the label or, if it has that, removes it. Things touch, so only its middle counts,
   * and a size that is still being measured may be far too large. */
  tap([x, y]) {
    const apart = (mark) => {
      const most = this.sized.has(mark.label) ? mark : round(GUESSED * 0.75);
      const [width, height] = ["width", "height"].map((side) => Math.min(mark[side], most[side]));
      return Math.hypot((mark.x - x) / width, (mark.y - y) / height);
    };
    const [mark] = this.marks.filter((each) => apart(each) < 0.4).sort((a, b) => apart(a) - apart(b));
    if (!mark) return this.add([x, y]);
    if (mark.label === this.label) this.remove(mark);
    else mark.label = this.label;
  }

  drag(from, to, done) {
    const [left, top, right, bottom] = (this.sketch = kit.around([from, to]));
    if (!done) return;
    this.sketch = null;
    const size = { width: right - left, height: bottom - top };
    if (Math.min(size.width, size.height) > 0.004) this.add(kit.middle([left, top, right, bottom]), size);
  }

  /** They are no buttons, since a phone would move a tap that is near one on to it. */
  items() {
    const item = (mark) => ({
      key: `mark ${mark.key}`,
      box: boxOf(mark),
      colour: colourOf(mark.label, this.labels),
      filled: mark.label === this.label,
    });
    return [...this.marks.map(item), ...(this.sketch ? [{ key: "sketch", box: this.sketch, tone: "guide" }] : [])];
  }

  hint() {
    const more = waiting.length ? ` ${kit.counted(waiting.length, "more photo")} to come.` : "";
    if (!this.marks.length) return `Tap the middle of every thing, or drag a box around it.${more}`;
    const counts = this.labels.map((label) => [label, this.marks.filter((mark) => mark.label === label).length]);
    const said = counts.filter(([, count]) => count).map(([label, count]) => `${count.toLocaleString()} ${label}`);
    return `${said.join(", ")}. Tap what is missing, and tap a wrong mark to change or remove it.${more}`;
  }

  async save() {
    await this.measuring;
    const { entry, name } = this.still;
    const marks = this.marks.map(({ label, x, y, width, height }) => [label, x, y, width, height]);
    await kit.post("detector/learn", { marks, entry, name }, entry ? {} : { still: this.still });
    return marks.length ? `Learned from ${kit.counted(marks.length, "mark")}.` : "Learned that nothing is there.";
  }
}

/** Mark the picture on the stage. point: a first tap. */
async function mark(point) {
  const [wasFrozen, still] = [kit.isFrozen(), kit.freeze()];
  let draft;
  if (!(await kit.act(async () => void (draft = new Draft(still, await firstMarks(still)))))) return;
  const end = () => (kit.setMode(null), wasFrozen || kit.backToLive());
  const next = () => (end(), waiting.length && markPhoto(waiting.shift()));
  const cancel = () => ((waiting = []), end());
  kit.setMode({
    hint: () => draft.hint(),
    items: () => draft.items(),
    tap: (at) => draft.tap(at),
    drag: (...how) => draft.drag(...how),
    dropped: (files) => (waiting.push(...files), kit.redraw()),
    cancel,
    buttons: () => ({
      [`Marking: ${draft.label}`]: draft.label && (() => draft.chooseLabel()),
      Smaller: draft.canResize() && (() => draft.resize(1 / GROWTH)),
      Larger: draft.canResize() && (() => draft.resize(GROWTH)),
      Clear: draft.proposed.size && (() => draft.clear()),
      Skip: waiting.length && next,
      Cancel: cancel,
      Learn:
        (draft.marks.length || state.gallery.entries) && (async () => (await kit.act(() => draft.save())) && next()),
    }),
  });
  if (point) await draft.add(point);
}

/** from: as for `showStill`. One that cannot be shown is named, and the next takes its place. */
async function markPhoto(from) {
  if (await kit.act(() => kit.showStill(from).then(() => null))) await mark();
  else if (waiting.length) await markPhoto(waiting.shift());
}

function markPhotos(files) {
  waiting = files.filter(({ name }) => !/\.(txt|ya?ml)$/i.test(name));
  if (waiting.length < files.length) kit.note("Files of marks are read by edge-query add, not by this page.");
  return waiting.length ? markPhoto(waiting.shift()) : kit.act(() => null);
}

/** Once it has learned, one photo is only counted. */
const dropped = (files) =>
  (files.length === 1 && known().length) || !state.gallery.changeable ? kit.tryPhoto(files[0]) : markPhotos(files);

function step() {
  const { gallery, shown } = state;
  const byCamera = kit.hasCamera();
  const choose = () => kit.choosePhotos(true, dropped);
  if (state.mode) return null;
  if (!known().length) {
    return {
      heading: kit.stepOf(1, 2),
      title: "Tap every thing in one picture",
      text: `${byCamera ? "Put some in view" : "Choose or drop a photo"}, from as far away as you will count them. They may touch.`,
      actions: byCamera ? { "Mark this view": () => mark() } : { "Choose a photo": choose },
    };
  }
  const correct = { "Correct the marks": shown && (() => mark()), "Choose a photo": !byCamera && choose };
  if (shown?.scene === "changed")
    return {
      title: "This is unlike the marked pictures",
      text: "If it shows the same things, mark them.",
      actions: correct,
    };
  if (gallery.entries < ENOUGH && !kit.isSkipped("more")) {
    return {
      heading: kit.stepOf(2, 2),
      title: "Show it another picture",
      text: `It proposes the marks, and you only correct them. It has ${kit.counted(gallery.entries, "picture")}, and three is usually enough.`,
      actions: { ...correct, "Not now": () => kit.skip("more") },
    };
  }
  const text = "If it is wrong, correct it, and it learns.";
  if (!byCamera) return { heading: "Ready", title: "Count another photo", text, actions: correct };
  const line = { "Add a counting line": !gallery.line && kit.editLine };
  return { heading: "Ready", title: "It counts what is in view", text, actions: { ...correct, ...line } };
}

const items = ({ things }) =>
  kit.thingItems({ things }).map((item, at) => ({
    ...item,
    text: things.length <= MOST_NAMED ? item.text : "",
    colour: colourOf(things[at].label),
  }));

function banner({ things, scene }) {
  if (!known().length) return null;
  const count = `${things.length.toLocaleString()}${scene === "crowded" ? " or more" : ""}`;
  return {
    text: scene === "changed" ? "Unlike the marked pictures" : `${count} counted`,
    tone: things.length ? "known" : "idle",
  };
}

const circles = [
  [30, 30],
  [48, 30],
  [39, 46],
  [57, 46],
  [75, 46],
  [66, 30],
  [92, 58],
  [96, 22],
];

export default {
  order: 3,
  title: "Count things that touch",
  when: "Pills, eggs, coins or cells lie against each other, or the ground is never empty.",
  picture: `<rect class="ground" width="120" height="80"/>${circles
    .map(
      ([x, y]) => `<circle class="thing" cx="${x}" cy="${y}" r="9"/><circle class="known" cx="${x}" cy="${y}" r="4"/>`,
    )
    .join("")}`,
  step,
  tools: () => [
    kit.pauseTool(),
    kit.button("Mark", () => mark(), {
      icon: "M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM12 11v2",
      needs: "picture changes",
    }),
    kit.lineTool(),
    kit.cropTool(),
    kit.lockTool(),
    kit.photoTool(),
  ],
  cards: () => [kit.onlyIf(() => !state.mode, kit.tallyCard()), kit.onlyIf(() => state.gallery.line, kit.countsCard())],
  settings: () => [kit.confidenceSetting()],
  items,
  tap: (point) => state.gallery.changeable && mark(known().length ? null : point),
  pointing: false,
  banner,
  dropped,
  addPhotos: markPhotos,
  entryActions: (names) => ({ "Edit marks": names.length === 1 && (() => markPhoto({ entry: names[0] })) }),
  removing: (label) => `the marks of ${label}`,
};
