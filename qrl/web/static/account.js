// A rewrite with its reasons: its terms or blocks, where each came from, and the query for each service.
import { aside, element, link } from "./dom.js";
import { capitalised } from "./format.js";

const SERVICES = { pubmed: "PubMed", clinicaltrials: "ClinicalTrials.gov" };

export const serviceName = (name) => SERVICES[name] ?? name;

export function showParts(parts) {
  const entries = parts.map(([label, text]) => [element("dt", {}, capitalised(label)), element("dd", {}, text)]);
  return element("dl", { class: "parts" }, entries);
}

/** With `unfolded`, the sources of a strategy's terms are shown at once. */
export function showAccount(account, { weighted, unfolded = false }) {
  const { text, terms, lines, sources, services, notes = [] } = account;
  const queries = Object.entries(services ?? {}).map(([name, service]) => serviceQuery(name, service));
  return [
    terms && termTable(terms, weighted),
    lines && element("ol", { class: "blocks" }, lines.map(strategyLine)),
    notes.map((note) => aside(`Note: ${note}`)),
    sources && termSources(sources, unfolded),
    services ? queries : text ? copyable("As text", text) : aside("It has no terms."),
  ];
}

function termTable(terms, weighted) {
  const [hasWeights, hasSources] = [terms.some((term) => term.weight), terms.some((term) => term.sources.length)];
  if (!hasWeights && !hasSources) return null;
  const header = [weighted ? "term" : "keyword", "weight", hasSources && "source"];
  const rows = terms.map(({ text, weight, sources }) =>
    element(
      "tr",
      {},
      element("td", {}, element("code", {}, text)),
      element("td", {}, weight && [weight.toFixed(2), element("meter", { value: weight, "aria-hidden": "true" })]),
      hasSources && element("td", {}, sources.join(", ")),
    ),
  );
  const head = element("tr", {}, header.map((name) => name && element("th", {}, name)));
  return [
    element("table", { class: "weights" }, element("thead", {}, head), element("tbody", {}, rows)),
    !weighted && aside("A keyword's weight is how sure the selector is of keeping it. In the search, all count alike."),
  ];
}

function strategyLine({ number, text, concept }) {
  const body = [concept && element("div", {}, element("b", {}, capitalised(concept))), element("code", {}, text)];
  return element("li", {}, element("b", {}, `#${number}`), element("div", {}, body));
}

function termSources(sources, unfolded) {
  const origins = (terms) =>
    [...Map.groupBy(terms, (term) => term.source)].map(([source, alike]) =>
      element("li", {}, `${capitalised(source)}: `, element("code", {}, alike.map(({ term }) => term).join(", "))),
    );
  const concepts = [...Map.groupBy(sources, (term) => term.concept)].map(([concept, terms]) => [
    element("b", {}, capitalised(concept)),
    element("ul", { class: "sources" }, origins(terms)),
  ]);
  return element("details", { open: unfolded }, element("summary", {}, "Where each term came from"), concepts);
}

function serviceQuery(name, service) {
  const title = serviceName(name);
  return [
    copyable(`For ${title}`, service.query, service.link && link(service.link, `Open in ${title}`)),
    (service.notes ?? []).map((note) => aside(`Note: ${note}`)),
  ];
}

function copyable(title, text, ...further) {
  const code = element("code", { class: "query-text" }, text);
  const outcome = element("span", { class: "muted small", role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      outcome.textContent = "Copied.";
    } catch {
      // A page that came over plain HTTP from another machine has no access to the clipboard.
      getSelection().selectAllChildren(code);
      outcome.textContent = "Selected. Press Ctrl+C to copy it.";
    }
  }
  const button = element("button", { type: "button", "aria-label": `Copy: ${title}`, onclick: copy }, "Copy");
  return [element("div", { class: "actions" }, element("b", {}, title), button, further, outcome), code];
}
