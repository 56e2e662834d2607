// The dialog before saving, which shows how the documents would change, field by field.

import { request, requestWithProgress } from "./api.js";
import { dialog, fill, h, table } from "./dom.js";
import { pendingEdits, refresh, save } from "./draft.js";
import { asText, counted, number } from "./format.js";
import { state, withDraft } from "./state.js";
import { showToast } from "./toast.js";

const EFFECTS = { lost: "vanishes from", changed: "changes in", gained: "appears in" };
const OPEN_AT_FIRST = 3;
const MOST_VALUES = 20;

function side(tag, value) {
  if (!Array.isArray(value)) return value === null ? h("small", "nothing") : h(tag, asText(value, 240));
  return h("ul.values", value.slice(0, MOST_VALUES).map((each) => h("li", side(tag, each))),
    value.length > MOST_VALUES && h("li", h("small", `and ${value.length - MOST_VALUES} more`)));
}

function effects(fields) {
  const all = Object.entries(fields).flatMap(([name, of]) => Object.keys(EFFECTS).map((kind) => ({ name, kind, ...of[kind] })));
  return all.filter(({ count }) => count).map(({ name, kind, count, examples }, at) => h("details", { open: at < OPEN_AT_FIRST },
    h("summary", { is: { bad: kind === "lost" } }, h("strong", name), ` ${EFFECTS[kind]} ${counted(count, "document")}`),
    h("div", table(["Document", "Before", "After"], examples.map((it) => [h("span.code", it.id), side("del", it.old), side("ins", it.new)])))));
}

function shown({ added, updated, removed, fields, rejects, skips, holds, held, clashes }) {
  const warning = (text) => h("p.notice.bad", text);
  return [
    h("p", h("strong", `${counted(updated.count, "document")} would change, ${number(added.count)} would be added and ${number(removed.count)} removed.`)),
    holds.length > 0 && warning(`A run would keep back the changes to ${counted(held, "document")} until you accept them.`),
    Object.entries(rejects).map(([cause, { count, samples }]) => warning(`${counted(count, "record")} newly rejected: ${cause} (${samples[0]})`)),
    clashes.count > 0 && warning(`${counted(clashes.count, "id")} shared by different records: ${clashes.samples[0]}`),
    removed.count > 0 && h("p", `Among those removed: ${removed.samples.join(", ")}`),
    Object.entries(skips).map(([name, count]) => h("p", `Skipped as “${name}”: ${counted(count, "record")}`)),
    h("div", effects(fields)),
  ];
}

export async function review() {
  document.activeElement.blur(); // what is being typed into a rule counts too
  await pendingEdits();
  const plan = h("div.stack", { role: "status" });
  const saveError = h("p.bad", { role: "alert" });
  const rows = state.draft.rows.length;
  const showProgress = ({ done }) => fill(plan, h("p.soft", "Working out what would change… ", done > 0 && counted(done, "record")));

  async function onclick({ target }) {
    target.disabled = true;
    try {
      await save();
      box.close();
      showToast(`Saved ${state.opened.file}.`);
    } catch (error) {
      fill(saveError, error.message);
      target.disabled = false;
      refresh();
    }
  }

  const box = dialog("Review and save", [plan, h("div.actions",
    h("button.primary", { onclick, autofocus: "" }, `Save ${state.opened.file}`),
    rows > 0 && h("small", `and add ${counted(rows, "row")} to its table files`), saveError)], { wide: true });
  const stop = () => request("stop", { job: "plan" }).catch(() => {});
  box.addEventListener("close", stop);
  showProgress({});
  try {
    fill(plan, shown(await requestWithProgress("plan", withDraft(), showProgress)));
  } catch (error) {
    fill(plan, h("p.notice.bad", `There is no plan: ${error.message}`));
  }
  box.removeEventListener("close", stop);
}
