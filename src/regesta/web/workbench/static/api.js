// Requests to the server. The token is taken out of the address at once, and kept for this tab.

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  return given;
}

takeToken();
addEventListener("hashchange", () => takeToken() && location.reload());

export async function request(name, body = {}) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("the workbench does not answer. Is `regesta workbench` still running?");
  });
  const reply = await response.json();
  if ("error" in reply) throw new Error(reply.error);
  return reply.answer;
}

/** Requests a long job, and polls its progress meanwhile. */
export async function requestWithProgress(job, body, onProgress) {
  let isDone = false;
  const timer = setInterval(async () => {
    const progress = (await request("progress").catch(() => ({})))[job];
    if (!isDone && progress) onProgress(progress);
  }, 500);
  try {
    return await request(job, body);
  } finally {
    isDone = true;
    clearInterval(timer);
  }
}
