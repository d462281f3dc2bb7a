// Talking to the server, and telling the person what it did.

import { $, element } from "./dom.js";
import { state, update } from "./state.js";

const GONE = 410;
const READING = 5000; // milliseconds for which warnings outlast the messages that follow them

/** A body's type is never one that a form could send, which is how the server tells this page from another site. */
async function send(path, query, { body, ...options }) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const isPicture = body instanceof Blob;
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, {
    headers: { "Content-Type": isPicture ? "application/octet-stream" : "application/json" },
    body: isPicture ? body : JSON.stringify(body),
    ...options,
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const other = response.status === 413 ? "It is too large for the proxy." : `The proxy answers ${response.status}.`;
  const { error } = await response.json().catch(() => ({ error: other }));
  throw Object.assign(new Error(error), { status: response.status });
}

/** Have the server keep a view's picture. Its id is a digest, so it can never come to mean another. */
export async function pin(view) {
  view.still ??= (await (await send("keep", {}, { method: "POST", body: view.picture })).json()).still;
  return view.still;
}

/** query.still: a view. If the server has lost its picture, as after a restart, that is sent again. */
async function request(path, query = {}, options = {}) {
  const attempt = async () => send(path, { ...query, still: query.still && (await pin(query.still)) }, options);
  return attempt().catch((error) => {
    if (error.status !== GONE || !query.still) throw error;
    query.still.still = undefined;
    return attempt();
  });
}

export const get = async (path, query) => (await request(path, query)).json();

/** The steps that this tab has made. */
export const ownSteps = [];
const notes = [];

/** Something that the person must be told when the present `act` ends. */
export const note = (text) => notes.push(text);

/** body: a picture, or a value to send as JSON. Every warning in the answer is shown. */
export async function post(path, body, query) {
  const answer = await (await request(path, query, { method: "POST", body })).json();
  if (answer.step) ownSteps.push(answer.step);
  notes.push(...(answer.warnings ?? []));
  return answer;
}

/** A line of JSON, then perhaps a JPEG. */
export async function fetchView(path, query, options) {
  const bytes = new Uint8Array(await (await request(path, query, options)).arrayBuffer());
  const end = bytes.indexOf(10);
  const view = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  if (end + 1 < bytes.length) {
    view.picture = new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" });
    view.bitmap = await createImageBitmap(view.picture);
  }
  return view;
}

let [asked, answered] = [0, 0];

/** An answer that was overtaken by a later one is dropped. */
export async function loadGallery() {
  const [turn, gallery] = [++asked, await get("gallery")];
  if (turn < answered) return;
  answered = turn;
  update("gallery", gallery);
}

let toastTimer;
let unread = { notes: [], until: 0 };

/** With notes, it stays until it is closed. step: what its Undo takes back. */
export function toast(text, { failed = false, step, notes: fresh = [] } = {}) {
  const notes = [...($("toast").hidden || Date.now() > unread.until ? [] : unread.notes), ...fresh];
  unread = { notes, until: fresh.length ? Date.now() + READING : unread.until };
  $("toast-text").textContent = text;
  $("toast-notes").replaceChildren(...notes.map((each) => element("li", {}, each)));
  $("toast").classList.toggle("failed", failed);
  Object.assign($("toast-undo"), { hidden: !step, step });
  $("toast-close").hidden = !notes.length;
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  if (!notes.length) toastTimer = setTimeout(() => ($("toast").hidden = true), 4000 + 60 * text.length);
}

let working = 0;

/** Do work that a person asked for, and show the sentence that it returns, or its failure. Returns whether it worked.
 * Either way the gallery is read again first, so that the page shows what is stored. */
export async function act(work) {
  document.body.classList.toggle("busy", ++working > 0);
  const before = ownSteps.length;
  let [said, failed] = ["", false];
  try {
    said = await work();
  } catch (error) {
    if (error instanceof TypeError || error instanceof ReferenceError) reportError(error);
    [said, failed] = [error.message, true];
  }
  const [step, told] = [!failed && ownSteps.slice(before).at(-1), notes.splice(0)];
  await loadGallery().catch(() => {}); // the loop shows a lost server
  if (said || told.length) toast(said || "", { failed, step, notes: told });
  document.body.classList.toggle("busy", --working > 0);
  return !failed;
}

/** For the query of a change that is right only for the gallery that the person saw. */
export const asSeen = () => ({ revision: state.gallery.revision });
