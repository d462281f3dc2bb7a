// Photos from the person's own files: choosing them, dropping them, and teaching many in one change.

import { $, counted } from "./dom.js";
import { askName, confirm } from "./naming.js";
import { act, note, post, toast } from "./server.js";
import { named, tryPhoto } from "./stage.js";
import { OTHER, state } from "./state.js";

const MOST_LISTED = 12;
const LITTER = /^(\..*|thumbs\.db|desktop\.ini|__macosx|@eadir)$/i;

export const newBatch = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** Open the file chooser. onChosen: gets a list of files. */
export function choosePhotos(multiple, onChosen) {
  const input = Object.assign($("files"), { multiple, value: "" });
  input.onchange = () => input.files.length && onChosen([...input.files]);
  input.click();
}

export const chooseAndTry = () => choosePhotos(false, ([file]) => tryPhoto(file));

/** Send files to wait on the server, and return their batch. Each that is refused is named, and stops no other.
 * labelOf: gives a file's label. */
export async function upload(files, labelOf) {
  const batch = newBatch();
  let count = 0;
  for (const [at, file] of files.entries()) {
    toast(`Reading photo ${at + 1} of ${files.length}…`);
    try {
      ({ count } = await post("upload", file, { batch, count, name: file.name, label: labelOf(file) }));
    } catch (error) {
      if (!error.status) throw error;
      note(named(error, file).message);
    }
  }
  if (!count) throw new Error("Nothing was taught.");
  toast(`Learning from ${counted(count, "photo")}…`);
  return batch;
}

/** A sentence on the entries that the server has stored. */
export function taught(names, noun = "photo") {
  if (!names.length) throw new Error("Nothing was taught.");
  const labels = [...new Set(names.map((name) => name.slice(0, Math.max(name.lastIndexOf("/"), 0))))];
  if (labels.length === 1 && labels[0] === OTHER) return `Taught ${counted(names.length, noun)} to stay unknown.`;
  const of = labels.length > 1 ? ` of ${counted(labels.length, "label")}` : labels[0] && ` of ${labels[0]}`;
  return `Taught ${counted(names.length, noun)}${of}.`;
}

/** label: a text, or a function that gives each file's. */
export const teachPhotos = (files, label) =>
  act(async () => {
    const batch = await upload(files, typeof label === "function" ? label : () => label);
    return taught((await post("teach", undefined, { batch })).names);
  });

/** Ask before teaching: for a name, or for a yes to the names of the folders that the files were dropped in. */
export async function nameAndTeach(files) {
  const loose = files.filter(({ folder }) => !folder);
  const counts = new Map();
  for (const { folder } of files) if (folder) counts.set(folder, (counts.get(folder) ?? 0) + 1);
  if (counts.size) {
    const items = [...counts].slice(0, MOST_LISTED).map(([folder, count]) => `${folder}: ${counted(count, "photo")}`);
    if (counts.size > MOST_LISTED) items.push(`and ${counts.size - MOST_LISTED} more`);
    const title = `Teach ${counted(counts.size, "label")}?`;
    if (!(await confirm({ title, text: "Each folder's name is the label of its photos.", verb: "Teach", items })))
      return;
  }
  const which = loose.length > 1 ? `do these ${loose.length} photos` : `does ${loose[0]?.name}`;
  const label = loose.length ? await askName({ title: `What ${which} show?`, verb: "Teach" }) : undefined;
  if (label !== null) await teachPhotos(files, ({ folder }) => folder || label);
}

export const addPhotos = (label) =>
  choosePhotos(true, state.job?.addPhotos ?? ((files) => (label ? teachPhotos(files, label) : nameAndTeach(files))));

/** The files in a dropped entry. Each gets a `folder`: its path within the dropped folder, or else that one's name. */
async function filesIn(entry, path = []) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { folder: (path.length > 1 ? path.slice(1) : path).join("/") })];
  }
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
    for (const each of some) if (!LITTER.test(each.name)) files.push(...(await filesIn(each, [...path, entry.name])));
  }
  return files;
}

/** One photo is asked about. Several, or a folder, are taught, but never before the person has said as what. */
export const tryOrTeach = (files) =>
  (files.length > 1 || files[0].folder) && state.gallery.changeable ? nameAndTeach(files) : tryPhoto(files[0]);

async function drop(event) {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const entries = dropped.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  if (!entries.length || document.querySelector("dialog[open]")) return;
  if (!state.job) return toast("First choose what the camera should do.");
  const reading = entries.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : [file]));
  const files = (await Promise.all(reading).catch(() => [])).flat();
  if (!files.length) return toast("That folder is empty, or cannot be read.", { failed: true });
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  files.sort((a, b) => order(a.folder ?? "", b.folder ?? "") || order(a.name, b.name));
  (state.mode?.dropped ?? state.job.dropped ?? tryOrTeach)(files);
}

export function startDropping() {
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
  };
  document.ondragleave = () => document.body.classList.remove("dropping");
  document.ondrop = drop;
}
