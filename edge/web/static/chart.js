// The kept counts as a chart of stacked bars, with their download and their reset.

import { button, drawn, element, hint, row, setText, svg } from "./dom.js";
import { confirm } from "./naming.js";
import { act, get, post } from "./server.js";
import { state } from "./state.js";

const SPANS = { Hour: ["minute", 60], Day: ["hour", 24], Month: ["day", 30], Year: ["day", 365] };
const COLOURS = ["#0f9d8f", "#e69f00", "#4f86d9", "#cc79a7", "#d55e00", "#8a6fd1"];
const GREY = "#98a19e";
const UNKNOWN = "(unknown)";
const WRITTEN = 3500; // milliseconds after which the server has stored a count
const STALE = 30000;

let span = "Hour";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const nameOf = (label) => (label === null ? "Others" : label === UNKNOWN ? "Unknown" : label);

export async function resetCounts() {
  const text = "This camera's totals and their whole history are cleared, and Undo cannot bring them back.";
  if (await confirm({ title: "Count from zero?", text, verb: "Reset" })) {
    await act(() => post("reset").then(() => "Counting from zero."));
  }
}

/** A label's colour does not depend on which has the most. */
function coloured(labels) {
  const named = labels.map(({ label }) => label).filter((label) => label !== null && label !== UNKNOWN);
  named.sort();
  return labels.map((each) => ({ ...each, colour: COLOURS[named.indexOf(each.label)] ?? GREY }));
}

function bar(labels, at, height) {
  let top = height;
  return labels
    .filter(({ counts }) => counts[at])
    .map(({ counts, colour }) =>
      svg("rect", { x: at + 0.08, y: (top -= counts[at]), width: 0.84, height: counts[at], fill: colour }),
    );
}

export function historyChart() {
  const plot = svg("svg", { class: "plot", preserveAspectRatio: "none", role: "img" });
  const [reading, from, to, legend] = [hint(), hint(), hint(), element("ul", { className: "legend" })];
  const download = element("a", { className: "button quiet push", download: "" }, "Download");
  let [asked, due, changed, counts] = [0, 0, 0, ""];

  function show({ times, labels: given }, by) {
    const labels = coloured(given);
    const totals = times.map((_, at) => sum(labels.map(({ counts }) => counts[at])));
    const most = Math.max(...totals);
    const summary = most
      ? `At most ${most.toLocaleString()} in ${by === "hour" ? "an" : "a"} ${by}`
      : "Nothing in this time";
    plot.setAttribute("viewBox", `0 0 ${times.length} ${most || 1}`);
    plot.setAttribute("aria-label", `Counts by ${by}. ${summary}`);
    plot.replaceChildren(...times.flatMap((_, at) => bar(labels, at, most)));
    plot.onpointermove = plot.onpointerdown = ({ clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      const at = Math.max(0, Math.min(times.length - 1, Math.floor(((clientX - left) / width) * times.length)));
      setText(reading, `${times[at]}: ${totals[at].toLocaleString()}`);
    };
    plot.onpointerleave = ({ pointerType }) => pointerType === "mouse" && setText(reading, summary);
    setText(reading, summary);
    setText(from, by === "day" ? times[0] : times[0].slice(11));
    setText(to, by === "day" ? "Today" : "Now");
    legend.replaceChildren(
      ...labels.map(({ label, counts, colour }) => {
        const swatch = svg("svg", { viewBox: "0 0 1 1" }, svg("rect", { width: 1, height: 1, rx: 0.25, fill: colour }));
        return element("li", { className: "name" }, swatch, `${nameOf(label)} ${sum(counts).toLocaleString()}`);
      }),
    );
  }

  async function load() {
    const [turn, [by, periods]] = [++asked, SPANS[span]];
    due = Infinity;
    const began = Date.now();
    const answer = await get("history", { by, periods }).catch((error) => error);
    if (turn !== asked) return;
    // A long history is slow to read on a small board, so it is read less often.
    due = Date.now() + Math.max(began < changed + WRITTEN ? WRITTEN : STALE, 20 * (Date.now() - began));
    if (answer instanceof Error) setText(reading, answer.message);
    else show(answer, by);
  }

  const choices = Object.keys(SPANS).map((name) =>
    button(name, () => ((span = name), load(), chart.draw()), { className: "quiet" }),
  );
  const chart = element(
    "div",
    { id: "chart", className: "chart" },
    row(...choices),
    row(reading, download),
    plot,
    row(from, to),
    legend,
  );
  to.classList.add("push");
  return drawn(chart, () => {
    for (const choice of choices) choice.setAttribute("aria-pressed", choice.textContent === span);
    download.href = `api/history.csv?by=${SPANS[span][0]}`;
    const now = JSON.stringify([state.live.counts, state.gallery.line]);
    if (now !== counts) {
      [counts, changed] = [now, Date.now()];
      if (due < Infinity && span !== "Year") due = Math.min(due, changed + WRITTEN);
    }
    if (Date.now() >= due && chart.offsetParent) load();
  });
}
