// The server's page. Text is sent only when the person asks, and to a live service only by a button of its own.
import { serviceName, showAccount, showParts } from "./account.js";
import { aside, byId, element, fill, warning } from "./dom.js";
import { showResults } from "./results.js";

const settings = JSON.parse(byId("settings").textContent);
const box = byId("text");
const partBoxes = [...document.querySelectorAll("[data-field]")];
let asking = new AbortController();

/** Put the server's answer in a section, as `show` presents it. Returns whether there was one. */
async function load(section, path, text, waiting, show) {
  const { signal } = asking;
  byId("status").textContent = waiting;
  section.ariaBusy = "true";
  let content;
  let isAnswered = false;
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ text }) };
    const response = await fetch(path, { ...request, signal });
    const answer = await response.json();
    isAnswered = response.ok;
    content = isAnswered ? show(answer) : problem(answer.detail);
  } catch (error) {
    content = problem(`the server gave no answer (${error.message})`);
  }
  if (signal.aborted) return false;
  fill(section, content).ariaBusy = "false";
  byId("status").textContent = "";
  return isAnswered;
}

function problem(detail) {
  return element("p", { class: "warning", role: "alert" }, `That did not work: ${detail}`);
}

async function rewrite() {
  const text = box.value.toWellFormed();
  asking.abort();
  asking = new AbortController();
  history.replaceState(null, "", `#${new URLSearchParams({ text })}`);
  fill(byId("results")).ariaBusy = "false";
  const isAnswered = await load(byId("rewrite"), "page/explain", text, "Rewriting…", showRewrite);
  if (!isAnswered || settings.side !== "query") return;
  if (settings.local) compare(text);
  else offerSearch(text);
}

function showRewrite({ account, parts, fallback }) {
  if (settings.as_typed) return aside("This run searches for a query as it was typed, and rewrites only the items.");
  const standIn = account.sources ? "the rule's strategy is given" : "the input is searched as it is";
  const isUnexplained = !fallback && !account.sources && !account.terms?.some((term) => term.sources.length);
  return [
    parts.length > 0 && [element("h2", {}, "Read as"), showParts(parts)],
    element("h2", {}, "Rewrite"),
    fallback && warning(`The model's output was unusable (${fallback}), so ${standIn}.`),
    showAccount(account, { weighted: settings.weighted, unfolded: true }),
    isUnexplained && account.text && aside("This model writes its terms freely, so they have no source to show."),
  ];
}

function compare(text) {
  const waiting = "Searching… The first search may have to build the index.";
  const show = (answer) => [element("h2", {}, "Results"), showResults(answer, settings.as_typed)];
  load(byId("results"), "page/compare", text, settings.local ? waiting : "Searching…", show);
}

function offerSearch(text) {
  const name = serviceName(settings.backend);
  fill(
    byId("results"),
    element("h2", {}, "Results"),
    element("p", {}, `To compare the results, your text and its rewrite must be sent to ${name}.`),
    element("button", { type: "button", onclick: () => compare(text) }, `Search ${name}`),
  );
}

function composeFromParts() {
  const filled = partBoxes.filter((part) => part.value.trim());
  box.value = filled.map((part) => `${part.dataset.field}: ${part.value.trim()}`).join("\n");
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  rewrite();
});
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("ask").requestSubmit();
});
box.addEventListener("input", () => partBoxes.forEach((part) => (part.value = "")));
partBoxes.forEach((part) => part.addEventListener("input", composeFromParts));

// Back and Reload bring the text back. It is rewritten again unasked only if that stays on the server's machine.
box.value = new URLSearchParams(location.hash.slice(1)).get("text") ?? box.value;
if (box.value && settings.local) rewrite();
