// The middle pane as text. A mirror behind the textarea carries the colours and the errors.

import { byId, fill, h, link } from "./dom.js";
import { change, edit } from "./draft.js";
import { on, set, state } from "./state.js";

const PAUSE = 1000; // milliseconds without typing, after which undo has a new step
const TOKEN = /('''.*?'''|'[^']*'|"(?:\\.|[^"\\])*"|#.*|^\s*\[.*?\]+)/;
const text = byId("text");
const mirror = byId("mirror");
let lastTyped = 0;

function coloured(line) {
  const kind = (token) => (token[0] === "#" ? "comment" : /^\s*\[/.test(token) ? "table" : "string");
  return line.split(TOKEN).map((token, at) => (at % 2 ? h(`span.${kind(token)}`, token) : token));
}

const ownLine = () => state.rules.find((rule) => rule.name === state.selected?.name)
  ?.parts.findLast((part) => part.section !== "inherited")?.line;

function draw() {
  if (text.value !== state.draft.text) text.value = state.draft.text;
  if (state.mode !== "text") return;
  const highlighted = ownLine();
  fill(mirror, text.value.split("\n").map((line, at) => {
    const problem = state.preview.problems.find((each) => each.line === at + 1);
    return h("div.line", { is: { faulty: problem, highlighted: highlighted === at + 1 } }, coloured(line),
      problem?.kind === "error" && h("span.message", problem.message));
  }));
}

function goToLine(line) {
  set({ mode: "text" });
  const start = text.value.split("\n").slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
  text.setSelectionRange(start, start);
  text.focus({ preventScroll: true });
  mirror.children[line - 1]?.scrollIntoView({ block: "center" });
}

/** Lists the problems, except the errors that the text shows in place: a second line would move the text. */
function drawProblems() {
  const isInPlace = ({ line, kind }) => state.mode === "text" && line && kind === "error";
  fill(byId("problems"), state.preview.problems.filter((each) => !isInPlace(each)).map(({ message, line, kind }) =>
    h("div.notice.actions", { is: { bad: kind !== "warning" } }, h("p", message),
      line && link(`Line ${line}`, () => goToLine(line)),
      line && kind === "example" && link("Expect the new result", () => edit("RenewExamples")))));
}

text.addEventListener("input", () => {
  change({ ...state.draft, text: text.value }, { joins: Date.now() - lastTyped < PAUSE });
  lastTyped = Date.now();
});
on("draft preview mode selected", draw);
on("preview mode", drawProblems);
on("selected mode", () => mirror.querySelector(".faulty, .highlighted")?.scrollIntoView({ block: "nearest" }));
