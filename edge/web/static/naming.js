// The sheets that ask for a name, or for a yes. The first also shows the nearest entries behind an answer.

import { $, element, entryThumb, percent, verdict } from "./dom.js";
import { get } from "./server.js";
import { labels as knownLabels, OTHER, state, titleOf } from "./state.js";

const MOST_CHIPS = 8;

/** Buttons for the gallery's labels, those of the nearest matches first. */
export function chips(matches, most, onChosen, except) {
  const all = state.gallery.labels.map(({ label }) => label);
  const labels = [...new Set([...matches.map(({ label }) => label), ...all])].filter(
    (label) => label && label !== except && label !== OTHER,
  );
  const chip = (label) =>
    element("button", { type: "button", className: "label", onclick: () => onChosen(label) }, label);
  return labels.slice(0, most).map(chip);
}

/** The button that teaches a thing to stay unknown, where there is a label that it could pass for. */
export function notThis(onChosen) {
  if (state.job?.review !== true || !knownLabels().length) return [];
  const title = "It is none of these, and must stay unknown";
  return [element("button", { type: "button", title, onclick: () => onChosen(OTHER) }, titleOf(OTHER))];
}

function nearest(match) {
  const label = element("span", { className: "name" }, titleOf(match.label) ?? match.name);
  const distance = element("small", { className: "clip" }, match.distance.toLocaleString());
  return element("li", { className: "tile", title: match.name }, entryThumb(match), label, distance);
}

/** Resolves to the name, or to null if the sheet is closed. offers: labels to offer before the gallery's,
 * or with `only` in their place. */
export function askName(question) {
  const { title, text = "", verb = "", picture, matches = [], value = "", except, changeable = true } = question;
  const [sheet, input] = [$("naming"), $("naming-input")];
  const first = [...matches, ...(question.offers ?? []).map((label) => ({ label }))];
  const offered = changeable && !value ? chips(first, MOST_CHIPS, (label) => sheet.close(label), except) : [];
  const labels = question.only ? offered.slice(0, first.length) : offered;
  $("naming-title").textContent = title;
  $("naming-text").textContent = text;
  $("naming-submit").textContent = verb;
  $("naming-picture").replaceChildren(picture ?? "");
  $("naming-picture").hidden = !picture;
  $("naming-labels").replaceChildren(...labels, ...(question.refuses ? notThis((label) => sheet.close(label)) : []));
  $("naming-field").hidden = !changeable;
  $("nearest").hidden = !matches.length;
  $("nearest-tiles").replaceChildren(...matches.map(nearest));
  Object.assign(input, {
    value,
    placeholder: labels.length ? "Or a new name" : (question.placeholder ?? "Name, such as bolt"),
  });
  $("naming-error").hidden = true;
  $("naming-form").onsubmit = async (event) => {
    event.preventDefault();
    try {
      sheet.close((await get("label", { text: input.value, renaming: value })).label);
    } catch ({ message }) {
      Object.assign($("naming-error"), { hidden: false, textContent: message });
      input.focus();
    }
  };
  $("naming-close").onclick = () => sheet.close();
  sheet.onclick = ({ target }) => {
    if (target === sheet) sheet.close(); // on the backdrop
  };
  sheet.returnValue = "";
  sheet.showModal();
  // On a phone, the keyboard would cover the labels that need only a tap.
  (labels.length && matchMedia("(pointer: coarse)").matches ? $("naming-form") : input).focus();
  if (value) input.select();
  return new Promise((resolve) => (sheet.onclose = () => resolve(sheet.returnValue || null)));
}

/** Resolves to whether the person agrees. items: lines to list under the text. */
export function confirm({ title, text = "", verb, picture, items = [] }) {
  const sheet = $("asking");
  $("asking-title").textContent = title;
  $("asking-text").textContent = text;
  $("asking-yes").textContent = verb;
  $("asking-picture").replaceChildren(...(picture ? [picture] : []));
  $("asking-items").replaceChildren(...items.map((item) => element("li", {}, item)));
  $("asking-yes").onclick = () => sheet.close("yes");
  $("asking-no").onclick = () => sheet.close();
  sheet.returnValue = "";
  sheet.showModal();
  return new Promise((resolve) => (sheet.onclose = () => resolve(sheet.returnValue === "yes")));
}

/** Show an answer with its nearest entries, and offer no teaching. */
export const showNearest = (answer, picture) =>
  askName({ title: verdict(answer), picture, matches: answer.matches, changeable: false });

/** Ask what a thing is, given the gallery's answer for it. */
export function askAbout(answer, picture) {
  const { label, confidence, matches, partial } = answer;
  if (!state.gallery.changeable) return showNearest(answer, picture);
  const [title, text] = partial
    ? [
        "This is at the edge of the view",
        "Only the part in view would be taught. If it is cut off, wait for all of it.",
      ]
    : label !== null
      ? [label, `${percent(confidence)} sure. Tap its name to teach this view too, or give the right one.`]
      : matches.length && confidence >= 0.05
        ? ["What is this?", `Unknown: only ${percent(confidence)} sure of ${matches[0].label ?? matches[0].name}.`]
        : ["What is this?", "Name it, and it is known from now on."];
  return askName({ title, text, verb: "Teach", picture, matches, refuses: true });
}
