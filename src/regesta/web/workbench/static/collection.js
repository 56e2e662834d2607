// The Collection view: what the source fields hold, and how the draft does on all records.

import { request, requestWithProgress } from "./api.js";
import { byId, card, fill, h, link, table } from "./dom.js";
import { setSourceFields } from "./draft.js";
import { counted, number, percent } from "./format.js";
import { missForm } from "./misses.js";
import { findRecord } from "./records.js";
import { select } from "./selection.js";
import { isChanged, on, set, state, withDraft } from "./state.js";

const COUNTED_AT_FIRST = 5000;
const view = byId("collection");
const heading = h("div.actions", { role: "status" });
let last = {}; // the request that the view shows, or is waiting for
let onlyUnmapped = false;

const share = (part) => h("span.share", h("i", { style: { "--share": `${part * 100}%` } }), percent(part));

function sourceFields(statistics) {
  const fields = statistics.profile.formats.flatMap((format) => format.fields);
  const unmapped = fields.filter((field) => field.records && !field.is_read);
  const toggle = h("input", {
    type: "checkbox", checked: onlyUnmapped, "data-key": "unmapped",
    onchange: () => ((onlyUnmapped = !onlyUnmapped), draw(statistics)),
  });
  return card("Source fields", h("label", toggle, ` Only the ${number(unmapped.length)} that no rule reads`),
    table(["Field", "Filled", "Commonest values", "Rule"], (onlyUnmapped ? unmapped : fields).map((field) => [
      link(h("code", field.selector), () => (set({ picked: { selector: field.selector } }), findRecord("source", field.selector))),
      share(field.fill_rate),
      h("small.clamp", field.commonest.slice(0, 5).map(({ value, count }) => (count > 1 ? `${value} (${number(count)})` : value)).join(" · ")),
      field.is_read ? h("span.badge.own", "mapped") : field.records > 0 && h("span.badge", "unmapped"),
    ])));
}

function faults({ profile, violations }) {
  const rows = [
    ...Object.entries(profile.causes).map(([cause, { count }]) => [link(`Rejected: ${cause}`, () => findRecord("rejected", cause)), count]),
    ...violations.map(({ field, cause, count }) => [link(cause, () => findRecord("violation", field)), count]),
    ...Object.entries(profile.mapping.skips).map(([name, count]) => [link(`Skipped: ${name}`, () => findRecord("filled", `skip.${name}`)), count]),
  ];
  return card("Rejects, skips and the schema", rows.length
    ? table(["Cause", "Records"], rows.map(([cause, count]) => [cause, number(count)]))
    : h("p.soft", "Every record gives a document that fits the schema."));
}

function misses({ lookup_misses: tables }) {
  return card("Lookup misses", !tables.length && h("p.soft", "No lookup misses a value."),
    tables.map(({ table: name, commonest }) => [h("h3", name), commonest.map(({ value, count }) => missForm(name, value, count))]));
}

function targetFields({ filled, profile: { mapping: { documents } } }) {
  const entries = Object.entries(filled);
  const goToTarget = (name) => (state.rules.some((rule) => rule.name === name) ? select(name) : set({ picked: null, target: name }));
  return card("Target fields",
    table(["Field", "Filled", "Go to"], entries.filter(([, count]) => count).map(([name, count]) => [
      name, share(count / documents), count < documents && link("an empty one", () => (select(name), findRecord("empty", name)))])),
    h("h3", "Always empty"),
    h("div.chips", entries.filter(([, count]) => !count).map(([name]) =>
      h("button.target", { onclick: () => (set({ view: "map" }), goToTarget(name)) }, name))));
}

function draw(statistics) {
  const { profile: { mapping }, seen, problem } = statistics;
  const { records } = state.opened;
  const typed = [...view.querySelectorAll(".miss input")].map((input) => [input.dataset.key, input.value]);
  const focused = [...view.querySelectorAll(".miss")].findIndex((each) => each.contains(document.activeElement));
  fill(heading, h("strong", seen < records ? `The first ${number(seen)} of ${counted(records, "record")}` : `All ${counted(records, "record")}`),
    mapping && h("span.soft", `give ${counted(mapping.documents, "document")}${isChanged() ? ", with your unsaved edits" : ""}.`),
    seen < records && h("button", { onclick: () => count(null) }, "Count them all"));
  fill(view, heading, problem && h("div.notice.bad", h("p", problem)), sourceFields(statistics), h("div.stack",
    mapping ? [faults(statistics), misses(mapping), targetFields(statistics)] : h("p.empty", "Once there are rules that run, their results are counted here.")));
  const inputs = [...view.querySelectorAll(".miss input")];
  const kept = new Map(typed);
  for (const input of inputs) input.value = kept.get(input.dataset.key) ?? input.value;
  if (document.activeElement === document.body) inputs[focused]?.focus();
}

async function count(limit) {
  const sent = (last = withDraft({ limit }));
  const stop = h("button", { onclick: () => request("stop", { job: "statistics" }) }, "Stop");
  const progress = h("span.soft", "Counting…");
  fill(heading, progress, stop);
  if (!view.contains(heading)) fill(view, heading);
  try {
    const statistics = await requestWithProgress("statistics", sent, ({ done }) => fill(progress, `Counting… ${counted(done, "record")}`));
    if (last !== sent) return;
    setSourceFields(statistics);
    draw(statistics);
  } catch (error) {
    if (last === sent) fill(heading, h("span.bad", `Not counted: ${error.message}`), h("button", { onclick: () => count(limit) }, "Try again"));
  }
}

on("opened", () => ((last = {}), fill(view)));
on("opened view draft", () => {
  if (state.view === "collection" && last.draft !== state.draft) count(last.limit === null ? null : COUNTED_AT_FIRST);
});
