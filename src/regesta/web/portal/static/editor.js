// Saves a story's texts as they are typed, and keeps the page open until they are safe.

const PAUSE = 700; // milliseconds of no typing before we save
const RETRY = 5000;
const TIMEOUT = 20000; // milliseconds
const DOUBLE_CLICK = 500;
const STATE_BY_STATUS = { 401: "signedOut", 404: "gone" };

const form = document.querySelector("form[data-autosave]");
const status = form.querySelector(".saving");
const fields = new Map([...form.querySelectorAll("[data-name]")].map((box) => {
  const name = box.dataset.name, input = form.elements[`text.${name}`];
  const isRefused = input.hasAttribute("aria-invalid");
  const given = input.defaultValue ?? input.value; // typing may begin before this script does
  return [name, { name, box, input, seen: form.elements[`seen.${name}`], saved: isRefused ? null : given }];
}));
let timer, isLeaving = false, pressedAt = -Infinity, queue = Promise.resolve();

const unsaved = () => [...fields.values()].filter((it) => it.input.value !== it.saved);

function showState(state) {
  status.textContent = status.dataset[state];
  status.classList.toggle("trouble", !["saving", "saved"].includes(state));
}

function show(field, answer, sent) {
  field.seen.value = answer.seen;
  field.saved = answer.problem ? null : sent;
  field.input.ariaInvalid = answer.problem ? "true" : null;
  const problem = field.box.querySelector(".problem"), conflict = field.box.querySelector(".conflict");
  if (problem.textContent !== answer.problem) problem.textContent = answer.problem;
  conflict.hidden = answer.theirs === null;
  conflict.querySelector("blockquote").textContent = answer.theirs;
  conflict.querySelector("button").value = `mine ${field.name} ${answer.their_fingerprint}`;
}

// Resolves to whether the server has answered for every text.
async function send() {
  const sent = new Map(unsaved().map((it) => [it.name, it.input.value]));
  if (!sent.size) return true;
  const body = new URLSearchParams();
  for (const [name, text] of sent) {
    body.set(`text.${name}`, text);
    body.set(`seen.${name}`, fields.get(name).seen.value);
  }
  showState("saving");
  let reply, answers;
  try {
    const options = { method: "POST", headers: { Accept: "application/json" }, body };
    reply = await fetch(form.dataset.autosave, { ...options, signal: AbortSignal.timeout(TIMEOUT) });
    answers = reply.ok && await reply.json();
  } catch { /* the same as a refusal */ }
  if (!answers) {
    showState(STATE_BY_STATUS[reply?.status] ?? "unreachable");
    saveIn(RETRY);
    return false;
  }
  for (const answer of answers) show(fields.get(answer.name), answer, sent.get(answer.name));
  showState(answers.some((it) => it.problem) ? "refused" : unsaved().length ? "saving" : "saved");
  return true;
}

// One request at a time, as each needs the fingerprints from the one before.
function save() {
  clearTimeout(timer);
  return queue = queue.then(send);
}

function saveIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(save, milliseconds);
}

form.addEventListener("input", (event) => {
  if (!event.target.closest("[data-name]")) return;
  isLeaving = false;
  if (!status.classList.contains("trouble")) showState(unsaved().length ? "saving" : "saved");
  saveIn(PAUSE);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (event.timeStamp - pressedAt < DOUBLE_CLICK) return;
  pressedAt = event.timeStamp;
  if (!await save()) return;
  const { name, value } = event.submitter;
  const command = Object.assign(document.createElement("input"), { type: "hidden", name, value });
  isLeaving = true;
  form.append(command);
  form.submit();
  command.remove();
});

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !unsaved().length) return;
  event.preventDefault();
  await save();
  location.assign(link.href);
});

document.addEventListener("visibilitychange", () => document.hidden && !isLeaving && save());
addEventListener("pageshow", () => { isLeaving = false; });
addEventListener("beforeunload", (event) => {
  if (!isLeaving && unsaved().length) event.preventDefault();
});
