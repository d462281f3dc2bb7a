// The sheet that asks for a name, and shows the nearest entries behind an answer.

import { $, element, entryThumb, percent, verdict } from "./dom.js";
import { state } from "./server.js";

const MOST_CHIPS = 8;

/** Buttons for the gallery's labels, those of the nearest matches first. */
export function chips(matches, most, onChosen, except) {
  const all = state.gallery.labels.map(({ label }) => label);
  const labels = [...new Set([...matches.map(({ label }) => label), ...all])].filter(
    (label) => label && label !== except,
  );
  const chip = (label) =>
    element("button", { type: "button", className: "label clip", onclick: () => onChosen(label) }, label);
  return labels.slice(0, most).map(chip);
}

function nearest(match) {
  const label = element("span", { className: "clip" }, match.label ?? match.name);
  const distance = element("small", { className: "clip" }, match.distance.toLocaleString());
  return element("li", { className: "tile", title: match.name }, entryThumb(match), label, distance);
}

/** Resolves to the name, or to null if the sheet is closed. */
export function askName({ title, text = "", verb = "", picture, matches = [], value = "", except, changeable = true }) {
  const [sheet, input] = [$("naming"), $("naming-input")];
  const labels = changeable && !value ? chips(matches, MOST_CHIPS, (label) => sheet.close(label), except) : [];
  $("naming-title").textContent = title;
  $("naming-text").textContent = text;
  $("naming-submit").textContent = verb;
  $("naming-picture").replaceChildren(picture ?? "");
  $("naming-picture").hidden = !picture;
  $("naming-labels").replaceChildren(...labels);
  $("naming-field").hidden = !changeable;
  $("nearest").hidden = !matches.length;
  $("nearest-tiles").replaceChildren(...matches.map(nearest));
  Object.assign(input, { value, placeholder: labels.length ? "Or a new name" : "Name, such as bolt" });
  $("naming-form").onsubmit = (event) => {
    event.preventDefault();
    sheet.close(input.value.trim());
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

/** Ask what a thing is, given the gallery's answer for it. */
export function askAbout({ label, confidence, matches, corners }, picture) {
  // A picture that was found in clutter would be taught with the clutter.
  const changeable = state.gallery.changeable && !corners;
  if (!changeable) return askName({ title: verdict({ label, confidence }), picture, matches, changeable });
  const [title, text] =
    label !== null
      ? [label, `${percent(confidence)} sure. Tap its name to teach this view too, or give the right one.`]
      : matches.length && confidence >= 0.05
        ? ["What is this?", `Unknown: only ${percent(confidence)} sure of ${matches[0].label ?? matches[0].name}.`]
        : ["What is this?", "Name it, and it is known from now on."];
  return askName({ title, text, verb: "Teach", picture, matches });
}
