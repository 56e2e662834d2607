// A source field and a target field, chosen in either order, make a rule.

import { edit } from "./draft.js";
import { seek } from "./records.js";
import { set, state } from "./state.js";
import { say } from "./toast.js";

export function pick(picked) {
  const isSame = state.picked?.selector === picked.selector && state.picked.at === picked.at;
  if (state.target) return point(state.target, picked.selector);
  set({ picked: isSame ? null : picked });
}

export function aim(target) {
  if (state.picked) return point(target, state.picked.selector);
  set({ target: state.target === target ? null : target });
}

export const letGo = () => set({ picked: null, target: null });

/** `path` is a rule's name, or leads into its objects. */
export function select(path, value) {
  const name = state.rules.some((rule) => rule.name === path) ? path : path.split(".")[0];
  set({ selected: { name, path, value, record: state.preview.number } });
}

async function point(field, selector) {
  letGo();
  if (!(await edit("MapField", { field, selector }))) return;
  select(field);
  const { most = 0 } = state.fields.get(selector) ?? {};
  const isHere = state.preview.nodes.some((node) => node.selector === selector && node.value);
  if (most && !isHere) await seek("source", selector); // or the new rule would seem to do nothing
  if (most > 1 && typeof state.preview.document[field] === "string") {
    say(`Some records have ${selector} ${most} times, and ${field} keeps the first. The step “join” keeps them all.`);
  }
}
