// The Runs view: the project's history, rejects and holds, and a button that starts a run.

import { request, requestWithProgress } from "./api.js";
import { byId, card, dialog, fill, h, table } from "./dom.js";
import { open } from "./draft.js";
import { counted, number } from "./format.js";
import { isChanged, on, state } from "./state.js";
import { showError } from "./toast.js";

const COUNTS = ["read", "written", "unchanged", "deleted", "swept", "skipped", "rejected", "held"];
const EXIT_STATUSES = { 0: "done", 1: "failed", 2: "misconfigured", 3: "done, with faults" };
const view = byId("runs");
const progress = h("span", { role: "status" });
let isRunning = false;
let outcome = [];

function showProgress({ done: bytes, stage }) {
  fill(progress, h("progress", { "aria-label": "Running", max: stage?.of, value: stage && stage.number - 1 }),
    stage ? ` Step ${stage.number} of ${stage.of}: ${stage.doing}` : " Starting…",
    bytes > 0 && `, ${(bytes / 2 ** 20).toFixed(1)} MB`, stage?.records > 0 && `, ${counted(stage.records, "record")}`);
}

async function run(accept = []) {
  [isRunning, outcome] = [true, []];
  showProgress({});
  draw();
  try {
    const { exit_status: status, notes } = await requestWithProgress("run", { accept }, showProgress);
    outcome = [`The run has ended: ${EXIT_STATUSES[status]}.`, ...notes];
    await open(state.opened.source, { keep: true });
  } catch (error) {
    outcome = [`The run did not finish: ${error.message}`];
  }
  isRunning = false;
  draw();
}

function confirmRelease({ name, text }) {
  const box = dialog(`Accept the losses of ${name}?`, [h("p", text), h("p", "This runs the project, and releases all that is held of this name."),
    h("div.actions", h("button.primary", { onclick: () => (box.close(), run([name])) }, "Accept and run"))]);
}

const history = (runs) => card("History", table(["Run", "Started", "Ended", ...COUNTS], runs.map((each) => [
  `${each.number}${each.command === "run" ? "" : ` (${each.command})`}`,
  new Date(each.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  h("span.badge", { is: { own: each.exit_status === 0, bad: each.exit_status } }, EXIT_STATUSES[each.exit_status] ?? "not finished"),
  ...COUNTS.map((name) => (name in each.counts ? number(each.counts[name]) : "")),
])));

const held = (holds) => card("Held deletions", !holds.length && h("p.soft", "Nothing waits for your word."),
  holds.map((hold) => h("div.actions", h("p", hold.text), h("button", { disabled: isRunning, onclick: () => confirmRelease(hold) }, "Accept…"))));

const rejected = (groups) => card("Rejects", !groups.length && h("p.soft", "There are none."),
  groups.map(({ name, cause, count, first }) => h("details", h("summary", h("strong", number(count)), ` ${name}: ${cause}`),
    first.map(({ place, detail, text }) => h("div", h("small", [place, detail].filter(Boolean).join(": ")), h("pre", { tabindex: 0 }, text))))));

async function draw() {
  if (state.view !== "runs") return;
  try {
    const [{ documents, runs, holds, rejects, problems }, { run: other }] = await Promise.all([request("runs"), request("progress")]);
    const isBusy = isRunning || other !== null;
    if (isBusy && !isRunning) { // it was started before this page was opened
      showProgress(other);
      setTimeout(draw, 2000);
    }
    fill(view,
      h("div.actions", h("button.primary", { disabled: isBusy, onclick: () => run() }, "Run now"),
        isBusy ? [progress, h("button", { onclick: () => request("stop", { job: "run" }) }, "Stop")] : h("span", `${counted(documents, "document")} published.`),
        isChanged() && h("span.soft", "A run uses the saved files, and your edits are not saved yet.")),
      [...outcome, ...problems].map((text) => h("p.notice", text)),
      runs.length ? [history(runs), h("div.stack", held(holds), rejected(rejects))]
        : h("div.empty", h("strong", "This project has not run yet"), "A run harvests the sources, maps their records and fills the sinks."));
  } catch (error) {
    showError(error);
  }
}

on("view saved", draw);
