// Changing the draft, and keeping the preview level with it.

import { ask } from "./api.js";
import { question, set, state } from "./state.js";
import { complain } from "./toast.js";

const SURVEYED_AT_FIRST = 2000;

let wanted = { number: 0 };
let isDue = false;
let refreshing = null;
let edits = Promise.resolve();

/** Opens a source. With `keep`, the draft stays as it is. */
export async function open(source, { keep = false } = {}) {
  const opened = await ask("open", { source });
  const { saved } = opened;
  const fresh = { saved, draft: { text: saved.text, rows: [] }, past: [], future: [], rules: [] };
  Object.assign(state, { opened, picked: null, target: null, fields: new Map() }, keep ? {} : { ...fresh, selected: null });
  await show(0);
  set({ opened, draft: state.draft });
  surveyFields(opened).catch(() => {}); // the collection's own view may have taken over
}

async function surveyFields(opened) {
  const survey = await ask("survey", { source: opened.source, limit: SURVEYED_AT_FIRST });
  if (state.opened === opened) learn(survey);
}

export function learn({ profile, seen }) {
  const fields = profile.formats.flatMap((format) => format.fields);
  set({ fields: new Map(fields.map((field) => [field.selector, field])), surveyed: seen });
}

export function show(number, backwards = false) {
  wanted = { number, backwards };
  return refresh();
}

/** Each step starts from the record that the one before it reached, so quick keys all count. */
export async function step(by) {
  while (refreshing) await refreshing;
  await show(Math.max(0, (state.preview.number ?? 0) + by), by < 0);
}

/** One preview is asked for at a time, and the next is of whatever is the latest by then. */
export function refresh() {
  isDue = true;
  set({ isBusy: true });
  refreshing ??= catchUp().catch(complain).finally(() => {
    refreshing = null;
    set({ isBusy: false });
  });
  return refreshing;
}

async function catchUp() {
  while (isDue) {
    isDue = false;
    const asked = wanted;
    const preview = await ask("preview", question(asked));
    if (wanted === asked) wanted = { number: preview.number ?? 0 };
    set({ preview, rules: preview.rules ?? state.rules });
  }
}

/** Unless it `joins` the change before it, it is a step of its own for undo. */
export function change(draft, { joins = false } = {}) {
  set({ draft, past: joins ? state.past : [...state.past, state.draft], future: [] });
  return refresh();
}

/** Gives whether the edit could be made. */
export function edit(name, details = {}) {
  edits = edits.then(async () => {
    const asked = question({ edit: { edit: name, ...details } });
    const draft = await ask("edit", asked);
    if (state.draft !== asked.draft) throw new Error("the text changed meanwhile. Try again.");
    await change(draft);
    return true;
  }).catch(complain);
  return edits;
}

export const settled = () => edits;

export function undo() {
  if (!state.past.length) return;
  set({ draft: state.past.at(-1), past: state.past.slice(0, -1), future: [...state.future, state.draft] });
  refresh();
}

export function redo() {
  if (!state.future.length) return;
  set({ draft: state.future.at(-1), future: state.future.slice(0, -1), past: [...state.past, state.draft] });
  refresh();
}

/** Takes the file as it is on disk. Undo brings the draft back. */
export async function reload() {
  const { saved } = await ask("open", { source: state.opened.source });
  state.saved = saved;
  await change({ text: saved.text, rows: [] });
}

/** Ends with the save itself, so that its dialog closes at once and takes no further keys. */
export async function save() {
  const saved = await ask("save", question({ version: state.saved.version }));
  state.preview.version = saved.version;
  set({ saved, draft: { text: saved.text, rows: [] } });
  refresh();
}
