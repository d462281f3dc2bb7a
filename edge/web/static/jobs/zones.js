// Watch places: named zones of a fixed view, each with a state of its own.

import * as kit from "../kit.js";

const { state } = kit;
const LEAST = 0.01; // of the picture, across a zone that is drawn
const LETTER = 9; // pixels across
const CORNERS = ["First corner", "Second corner", "Third corner", "Fourth corner"];
const COLOURS = ["#3ddc84", "#ffb020", "#5ac8fa", "#ff7ab8", "#c7a6ff", "#e6e65c"];

const kinds = () => state.gallery.kinds ?? [];
const kindOf = (name) => name.replace(/[0-9]+$/, "");
const statesOf = (name) => Object.keys(kinds().find(({ zones }) => zones.includes(name))?.states ?? {}).sort();
const zonesIn = (view) => Object.entries(view?.zones ?? {});
const isInside = (corners) => corners.flat().every((value) => value >= 0 && value <= 1);

/** The first of some texts that fits in a zone on this screen, or else the last. */
function fitting(corners, ...texts) {
  const [left, , right] = kit.around(corners);
  const room = ((right - left) * kit.$("canvas").clientWidth) / LETTER;
  return texts.find((text) => text.length + 1 <= room) ?? texts.at(-1);
}

/** The fewest first letters that tell a state from the others. */
function initials(label, states) {
  const shared = (other) => [...label].findIndex((letter, at) => letter !== [...other][at]);
  return [...label].slice(0, Math.max(0, ...states.map(shared)) + 1).join("");
}

function zoneItem([name, { label, corners }]) {
  const said = label ?? (statesOf(name).length ? "Unknown" : "Tap to teach");
  return {
    key: name,
    corners,
    text: fitting(corners, `${name}: ${said}`, said, label === null ? "?" : initials(label, statesOf(name))),
    name: `${name}: ${said}`,
    tone: label === null ? "unknown" : "known",
    colour: COLOURS[statesOf(name).indexOf(label) % COLOURS.length],
    dashed: label === null,
  };
}

/** Ask for the state of some zones of a still, and teach it. Resolves to whether it was taught. */
async function teach(still, zones) {
  const [first] = zones;
  const label = await kit.askName({
    title: zones.length > 1 ? `What state are these ${zones.length} zones in?` : `What state is ${first} in?`,
    placeholder: "A state, such as open or free",
    verb: "Teach",
    picture: kit.cutOut(kit.around(still.zones[first].corners)),
    offers: statesOf(first),
    only: true,
  });
  if (!label) return false;
  return kit.act(async () => kit.taught((await kit.post("zones/teach", { label, zones }, { still })).names, "view"));
}

async function teachOne(name) {
  const wasFrozen = kit.isFrozen();
  await teach(kit.freeze(), [name]);
  if (!wasFrozen) kit.backToLive();
}

/** A mode on the frozen view, which goes back to live when it ends. */
function frozenMode(mode) {
  const wasFrozen = kit.isFrozen();
  const end = () => (kit.setMode(null), wasFrozen || kit.backToLive());
  kit.setMode({ ...mode(kit.freeze(), end), cancel: end });
}

const teachSeveral = () =>
  frozenMode((still, end) => {
    const [chosen, taught] = [new Set(), new Set()];
    const toggle = (name) => chosen.delete(name) || chosen.add(name);
    const others = () => zonesIn(still).filter(([name]) => !taught.has(name));
    const teachChosen = async () => {
      if (!(await teach(still, [...chosen]))) return;
      for (const name of chosen) taught.add(name);
      chosen.clear();
      if (!others().length) end();
    };
    return {
      hint: () =>
        chosen.size ? `${kit.counted(chosen.size, "zone")} chosen.` : "Tap every zone that is in one state.",
      items: (view) =>
        zonesIn(view).map((zone) => ({
          ...zoneItem(zone),
          selected: chosen.has(zone[0]),
          filled: chosen.has(zone[0]),
          tap: () => toggle(zone[0]),
        })),
      buttons: () => ({
        "Choose the rest": () => others().forEach(([name]) => chosen.add(name)),
        Done: end,
        "Name their state": chosen.size ? teachChosen : null,
      }),
    };
  });

function freeName(name, drafts) {
  let number = Number(name.match(/[0-9]*$/)[0] || 1) + 1;
  while (drafts.has(kindOf(name) + number)) number++;
  return kindOf(name) + number;
}

/** The next zone of a row. Each corner repeats its step from the zone before, so the row keeps its perspective. */
function nextAlong(name, drafts) {
  const alike = [...drafts.keys()].filter((other) => kindOf(other) === kindOf(name));
  const [own, before] = [drafts.get(name), drafts.get(alike[alike.indexOf(name) - 1])];
  const stepAt = (at, axis) => (before ? own[at][axis] - before[at][axis] : own[1][axis] - own[0][axis]);
  return own.map((corner, at) => corner.map((value, axis) => value + stepAt(at, axis)));
}

const editZones = () =>
  frozenMode((still, end) => {
    const stored = new Map(zonesIn(still).map(([name, { corners }]) => [name, corners]));
    const [drafts, removed] = [new Map(stored), new Set()];
    let [chosen, sketch] = [null, null];
    const shift = (name, moves, by) => {
      const corners = drafts.get(name);
      const allowed = by.map((distance, axis) => {
        const values = moves.map((at) => corners[at][axis]);
        return kit.clamp(distance, -Math.min(...values), 1 - Math.max(...values));
      });
      drafts.set(
        (chosen = name),
        corners.map((corner, at) => corner.map((value, axis) => value + moves.includes(at) * allowed[axis])),
      );
    };
    const remove = (name) => {
      drafts.delete(name);
      if (stored.has(name)) removed.add(name);
      chosen = null;
    };
    const drag = async (from, to, done) => {
      const [left, top, right, bottom] = kit.around([from, to]);
      const corners = (sketch = [
        [left, top],
        [right, top],
        [right, bottom],
        [left, bottom],
      ]);
      if (!done) return;
      const last = [...drafts.keys()].at(-1);
      const name =
        Math.min(right - left, bottom - top) >= LEAST &&
        (await kit.askName({
          title: "Name this zone",
          text: "Zones whose names differ only in a final number, such as bay1 and bay2, share what they learn.",
          verb: "Add",
          value: last && /[0-9]$/.test(last) ? freeName(last, drafts) : "",
          only: true,
          placeholder: "Name, such as gate or bay1",
        }));
      sketch = null;
      if (name && drafts.has(name))
        kit.toast(`There is a zone ${name} already. Drag its corners, or give another name.`);
      else if (name) drafts.set(name, corners);
      chosen = null; // grips would lie where the next zone starts
      kit.redraw();
    };
    const copy = () => {
      const from = chosen ?? [...drafts.keys()].at(-1);
      const corners = nextAlong(from, drafts);
      if (isInside(corners)) drafts.set((chosen = freeName(from, drafts)), corners);
      else kit.toast("The next copy would lie outside the picture.");
    };
    const save = async () => {
      const zones = Object.fromEntries([...drafts].filter(([name, corners]) => corners !== stored.get(name)));
      const saved = () => kit.post("zones/draw", { zones, removed: [...removed] }, { still });
      if (await kit.act(async () => `Saved ${kit.counted((await saved()).zones.length, "zone")}.`)) end();
    };
    const outline = ([name, corners]) => ({
      key: name,
      corners,
      text: fitting(corners, name, name.match(/[0-9]+$/)?.[0] ?? name),
      name,
      tone: "guide",
      selected: name === chosen,
      filled: chosen !== null && kindOf(name) === kindOf(chosen),
      tap: () => (chosen = name),
      move: (by) => shift(name, [0, 1, 2, 3], by),
      remove: () => remove(name),
    });
    const grip = (point, at) => ({
      key: `/${at}`,
      name: `${CORNERS[at]} of ${chosen}, with the arrow keys`,
      point,
      grip: true,
      tone: "guide",
      move: (by) => shift(chosen, [at], by),
    });
    return {
      hint: () =>
        chosen
          ? `Drag ${chosen} or its corners. For a row, copy it once, put the copy in place, and copy that.`
          : "Drag a box over each place, or tap a zone to change it.",
      items: () => [
        ...[...drafts].map(outline),
        ...(sketch ? [{ key: "/new", corners: sketch, tone: "guide", dashed: true }] : []),
        ...(drafts.get(chosen)?.map(grip) ?? []),
      ],
      drag,
      tap: () => (chosen = null),
      buttons: () => ({
        "Copy along": drafts.size && copy,
        Remove: chosen && (() => remove(chosen)),
        Cancel: end,
        Save: save,
      }),
    };
  });

function step() {
  const photo = kit.hasCamera() ? {} : { "Choose a photo": kit.chooseAndTry };
  if (!state.shown) {
    const text = "Choose or drop a photo from the fixed camera.";
    return kit.hasCamera() ? null : { heading: kit.stepOf(1, 3), title: "Show it the view", text, actions: photo };
  }
  if (!kinds().length) {
    const text = "Fix the camera, and drag a box over each gate, bay, shelf or lamp.";
    return { heading: kit.stepOf(1, 3), title: "Draw the zones", text, actions: { "Draw zones": editZones } };
  }
  const several = zonesIn(state.shown).length > 1 ? { "Teach several": teachSeveral } : {};
  const short = kinds().find(({ states }) => Object.keys(states).length < 2);
  if (short && !kit.isSkipped("states")) {
    const [known] = Object.keys(short.states);
    return {
      heading: kit.stepOf(known ? 3 : 2, 3),
      title: known ? `Show ${short.zones[0]} in another state` : "Tap a zone to teach its state",
      text: known
        ? `It knows only ${known}. Tap it, or a zone like it, while that is in another state.`
        : "Name what it shows now.",
      actions: { ...several, ...(known ? { ...photo, "Not now": () => kit.skip("states") } : {}) },
    };
  }
  const unknown = zonesIn(state.shown).filter(([, { label }]) => label === null).length;
  if (!unknown && kit.hasCamera()) return null;
  return {
    heading: "Ready",
    title: unknown ? `It is not sure of ${kit.counted(unknown, "zone")}` : "Try another photo",
    text: unknown ? "Tap each and name its state, and it learns that light too." : "If a state is wrong, tap its zone.",
    actions: photo,
  };
}

/** Which zones are alike, which states they know, and which zones are in each. */
function kindsCard() {
  const list = kit.element("div");
  const words = ({ zones, states }) => {
    const who = zones.length > 1 ? `${zones[0]} to ${zones.at(-1)} (${zones.length} alike)` : zones[0];
    const members = (label) => zones.filter((zone) => state.shown?.zones?.[zone]?.label === label);
    const lines = Object.keys(states).map((label) => `${label} (${members(label).join(", ") || "none"})`);
    return `${who}: ${lines.join("; ") || "no state yet"}`;
  };
  return kit.drawn(kit.card("Zones and their states", list), (node) => {
    node.hidden = !kinds().length;
    kit.fill(list, kinds().map(words), String, kit.hint);
  });
}

export default {
  order: 4,
  title: "Watch places",
  when: "The camera is fixed, and each gate, bay, shelf or lamp in its view has a state.",
  picture: `<rect class="ground" width="120" height="80"/>
    <rect class="thing" x="16" y="26" width="18" height="30" rx="5"/><path class="known" d="M12 18h28l-2 46H8z"/>
    <path class="guide" d="M46 18h28l2 46H44z"/>
    <rect class="thing" x="86" y="26" width="18" height="30" rx="5"/><path class="known" d="M80 18h28l4 46H82z"/>`,
  step,
  tools: () => [
    kit.pauseTool(),
    kit.button("Zones", editZones, { icon: "crop", needs: "picture changes" }),
    kit.onlyIf(
      () => zonesIn(state.shown).length > 1,
      kit.button("Teach several", teachSeveral, { icon: "M4 12l5 5L20 6", needs: "picture changes" }),
    ),
    kit.lockTool(),
    kit.photoTool(),
  ],
  cards: () => [kit.tallyCard(), kindsCard()],
  settings: () => [kit.confidenceSetting()],
  items: (view) => zonesIn(view).map((zone) => ({ ...zoneItem(zone), tap: () => teachOne(zone[0]) })),
  addsPhotos: false,
  dropped: ([file]) => kit.tryPhoto(file),
};
