import { showSchema } from "./reference.js";

const EXAMPLES = {
  "Search with facets": `{
  search(where: { text: "" }, first: 3) {
    totalCount
    edges { node { id title } }
    facets(first: 3) { name values { value count } }
  }
}`,
  "Museum objects": `{
  museumObjects(first: 3, preferredLanguage: EN) {
    totalCount
    edges {
      node {
        id
        title { content }
        materials
        dateRange { name start end epoch }
        images { previewUrl }
      }
    }
  }
}`,
  "Epochs": "{\n  epochDistribution { name count ratio start end }\n}",
  "Heatmap": `{
  search {
    heatmap(cells: 256) { cells { latitude longitude count } }
  }
}`,
};

const [examples, query, variables, answer, status] = [
  "examples", "query", "variables", "answer", "status",
].map((id) => document.getElementById(id));
let latest = 0;

async function ask(operation) {
  const reply = await fetch(location.pathname, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(operation),
  });
  return reply.json();
}

async function run() {
  const turn = ++latest;
  const started = performance.now();
  status.textContent = "waiting…";
  let text, verdict;
  try {
    const result = await ask({ query: query.value, variables: readVariables() });
    text = JSON.stringify(result, null, 2);
    verdict = result.errors ? "with errors" : `${Math.round(performance.now() - started)} ms`;
  } catch (error) {
    [text, verdict] = [error.message, "failed"];
  }
  if (turn === latest) [answer.textContent, status.textContent] = [text, verdict];
}

function readVariables() {
  try {
    return JSON.parse(variables.value.trim() || "{}");
  } catch (error) {
    throw new Error(`The variables are not JSON: ${error.message}`);
  }
}

function runExample() {
  query.value = EXAMPLES[examples.value];
  run();
}

examples.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
examples.addEventListener("change", runExample);
document.getElementById("run").addEventListener("click", run);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
});
runExample();
showSchema(ask, document.getElementById("schema"), document.getElementById("find"));
