// The selected rule, and the picked source and target fields, which together make a rule.

import { edit } from "./draft.js";
import { findRecord } from "./records.js";
import { set, state } from "./state.js";
import { showToast } from "./toast.js";

export function pickSource(picked) {
  const isSame = state.picked?.selector === picked.selector && state.picked.at === picked.at;
  if (state.target) return mapField(state.target, picked.selector);
  set({ picked: isSame ? null : picked });
}

export function pickTarget(target) {
  if (state.picked) return mapField(target, state.picked.selector);
  set({ target: state.target === target ? null : target });
}

export const clearPicks = () => set({ picked: null, target: null });

/** Selects a rule. `path` is its name, or leads into its objects. */
export function select(path, value) {
  const name = state.rules.some((rule) => rule.name === path) ? path : path.split(".")[0];
  set({ selected: { name, path, value, record: state.preview.number } });
}

async function mapField(field, selector) {
  clearPicks();
  if (!(await edit("MapField", { field, selector }))) return;
  select(field);
  const { most = 0 } = state.fields.get(selector) ?? {};
  const isHere = state.preview.nodes.some((node) => node.selector === selector && node.value);
  if (most && !isHere) await findRecord("source", selector); // or the new rule would seem to do nothing
  if (most > 1 && typeof state.preview.document[field] === "string") {
    showToast(`Some records have ${selector} ${most} times, and ${field} keeps the first. The step “join” keeps them all.`);
  }
}
