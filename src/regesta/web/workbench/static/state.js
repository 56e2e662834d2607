// The page's state. Modules subscribe to its keys with `on`, and redraw when one is `set`.

export const state = {
  opened: null, // the source, its file and its schema
  saved: null, // the file's text and version, as the draft began
  draft: null,
  past: [],
  future: [],
  preview: null,
  isBusy: false, // a newer preview is on its way
  rules: [], // those of the last text that could be read
  steps: [], // the palette
  fields: new Map(), // what the collection's source fields hold, by selector
  recordsCounted: 0, // the records that this was counted in
  picked: null, // the source field that waits for a target
  target: null, // or the target that waits for a source field
  selected: null, // a rule, perhaps with a path into its objects and one of its values
  view: "map",
  mode: "list",
};

const listeners = [];

export function on(keys, listener) {
  listeners.push([keys.split(" "), listener]);
}

export function set(changes) {
  Object.assign(state, changes);
  for (const [keys, listener] of listeners) {
    if (state.preview && keys.some((key) => key in changes)) listener();
  }
}

export const isChanged = () => state.draft.text !== state.saved.text || state.draft.rows.length > 0;

export const withDraft = (more) => ({ source: state.opened.source, draft: state.draft, ...more });
