// Tools, cards and settings that several jobs share. Each function makes a new element.

import { historyChart, resetCounts } from "./chart.js";
import { button, card, drawn, element, fill, hint, percent, row, setText } from "./dom.js";
import { editCrop, editLine } from "./editor.js";
import { chooseAndTry } from "./photos.js";
import { act, post, toast } from "./server.js";
import { backToLive, freeze, isFrozen } from "./stage.js";
import { hasCamera, labels, redraw, state } from "./state.js";

const UNKNOWN = "(unknown)";
const MOST_COUNTS = 100;
const MOST_ZEROS = 12;

export const pauseTool = () =>
  drawn(
    button("Pause", () => (isFrozen() ? backToLive() : freeze()), { icon: "pause", needs: "camera" }),
    (node) => node.setAttribute("aria-pressed", isFrozen()),
  );

export const cropTool = () => button("Crop", editCrop, { icon: "crop", needs: "picture changes" });
export const lineTool = () => button("Line", editLine, { icon: "line", needs: "camera changes" });
export const photoTool = () => button("Try a photo", chooseAndTry, { icon: "photo" });

/** The node, hidden unless `isReady()`. */
export function onlyIf(isReady, node) {
  const { draw } = node;
  return drawn(node, () => {
    node.hidden = false;
    draw?.();
    node.hidden ||= !isReady();
  });
}

export function lockTool() {
  const toggle = async () => {
    if (!state.live.locked) toast("Finding the exposure and focus…");
    const { locked } = await post("camera", { locked: !state.live.locked });
    return locked ? "Exposure and focus are locked, now and after a restart." : "Exposure and focus follow the scene.";
  };
  const title = "Hold exposure, white balance and focus";
  return drawn(
    button("Lock", () => act(toggle), { icon: "lock", needs: "changes", title }),
    (node) => {
      node.hidden = typeof state.live.locked !== "boolean";
      node.setAttribute("aria-pressed", Boolean(state.live.locked));
    },
  );
}

/** A list of numbers by label. numbers: gives them as an object. Taught labels that it lacks show as 0, if few. */
export function numberTiles(id, numbers) {
  const tile = (label) => {
    const name = element("span", { className: "name" }, label === UNKNOWN ? "Unknown" : label);
    return element("li", { className: label === UNKNOWN ? "other" : "" }, element("b"), name);
  };
  return drawn(element("ul", { id, className: "counts" }), (list) => {
    const counts = new Map(Object.entries(numbers() ?? {}));
    const zeros = labels().length <= MOST_ZEROS ? labels().map(({ label }) => label) : [];
    const shown = [...new Set([...zeros, ...counts.keys()])]
      .sort((a, b) => (a === UNKNOWN) - (b === UNKNOWN) || a.localeCompare(b))
      .slice(0, MOST_COUNTS);
    fill(list, shown, String, tile).forEach((item, at) =>
      setText(item.firstChild, (counts.get(shown[at]) ?? 0).toLocaleString()),
    );
  });
}

/** A card with the job's answer. */
export const resultCard = (...parts) => Object.assign(card(...parts), { className: "card result" });

/** What has crossed the line, or else arrived, in front of the camera. */
export function countsCard() {
  const title = element("h2");
  const [head, ways] = [row(title, button("Reset", resetCounts, { className: "quiet push" })), hint()];
  const split = ([label, totals]) =>
    `${label}: ${Object.entries(totals)
      .map(([way, n]) => `${n.toLocaleString()} ${way}`)
      .join(", ")}.`;
  return drawn(
    card(
      head,
      numberTiles("counts", () => state.live.counts),
      ways,
      historyChart(),
    ),
    (node) => {
      const both = Object.entries(state.live.directions ?? {}).filter(([, totals]) => Object.keys(totals).length > 1);
      setText(ways, both.slice(0, MOST_ZEROS).map(split).join(" "));
      ways.hidden = !both.length;
      node.hidden = !hasCamera() || !(state.gallery.entries || state.gallery.line);
      setText(title, state.gallery.line ? "Crossed the line" : "Seen");
    },
  );
}

/** How many of each label are in the picture on the stage. */
export const tallyCard = () =>
  drawn(
    resultCard(
      "In this picture",
      numberTiles("tally", () => state.shown?.tally),
    ),
    (node) => {
      node.hidden = !(state.shown?.tally && state.gallery.entries);
    },
  );

/** A card with a slider for a stored number. It follows the person while a change is on its way, and then the server.
 * stored: gives the number. save: sends one. words: gives the text for one. */
export function slider({ id, title, text, min, max, step, stored, save, words }) {
  const input = element("input", { id, type: "range", min, max, step, "data-needs": "changes" });
  const output = element("output", { className: "push" });
  let [wanted, saving, pressed] = [null, false, false];
  input.oninput = () => ((wanted = input.valueAsNumber), redraw());
  input.onpointerdown = () => (pressed = true);
  input.onpointerup = input.onpointercancel = () => ((pressed = false), input.onchange());
  input.onchange = async () => {
    if (saving) return;
    saving = true;
    while (wanted !== null && !pressed) {
      const sent = wanted;
      await act(async () => void (await save(sent)));
      if (wanted === sent) wanted = null;
    }
    saving = false;
    redraw();
  };
  const head = row(element("h2", {}, element("label", { htmlFor: id }, title)), output);
  return drawn(card(head, input, hint(text)), () => {
    if (wanted === null) input.value = stored() ?? min;
    setText(output, words(wanted ?? stored()));
    input.setAttribute("aria-valuetext", output.textContent);
  });
}

export const confidenceSetting = () =>
  slider({
    id: "least",
    title: "Least confidence",
    text: "Below this, a thing is unknown. Raise it if strangers get names, and lower it if taught things are missed.",
    min: 0,
    max: 1,
    step: 0.05,
    stored: () => state.gallery.min_confidence,
    save: (least) => post("settings", { min_confidence: least }),
    words: (least) => (least === null ? `a gap of ${state.gallery.threshold} decides` : percent(least)),
  });
