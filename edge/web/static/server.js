// Talking to the server, and the state that it has reported. Each module draws its part of that in `onChange`.

import { $ } from "./dom.js";

/** gallery: what api/gallery gave. live: the last of api/view. shown: the picture on the stage, with its answer. */
export const state = {
  gallery: null,
  live: { camera: "starting", counts: {} },
  shown: null,
  recent: [],
  tab: "live",
  capturing: false,
};

const listeners = {};

export function onChange(keys, draw) {
  for (const key of keys) (listeners[key] ??= []).push(draw);
}

export function update(key, value) {
  state[key] = value;
  if (state.gallery) for (const draw of listeners[key] ?? []) draw();
}

async function request(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path, query) => (await request(path, query)).json();

/** body: a picture, or a value to send as JSON. */
export async function post(path, body, query) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  return (await request(path, query, { method: "POST", body: sent })).json();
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

export async function loadGallery() {
  update("gallery", await get("gallery"));
}

let toastTimer;

export function toast(text, { failed = false, undoable = false } = {}) {
  $("toast-text").textContent = text;
  $("toast").classList.toggle("failed", failed);
  $("toast-undo").hidden = !undoable;
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 4000 + 60 * text.length);
}

let working = 0;

/** Do work that a person asked for, and show the sentence that it returns, or its failure. Returns whether it worked. */
export async function act(work, { undoable = true } = {}) {
  document.body.classList.toggle("busy", ++working > 0);
  try {
    const before = state.gallery.revision;
    const said = await work();
    await loadGallery();
    if (said) toast(said, { undoable: undoable && state.gallery.revision !== before && state.gallery.undo !== null });
    return true;
  } catch (error) {
    toast(error.message, { failed: true });
    return false;
  } finally {
    document.body.classList.toggle("busy", --working > 0);
  }
}
