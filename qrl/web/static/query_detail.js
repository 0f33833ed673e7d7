// All that the report has on one query: its rewrite, what that found and missed, and the other systems.
import { showAccount, showParts } from "./account.js";
import { aside, byId, element, tag, warning } from "./dom.js";
import { capitalised, score, whole } from "./format.js";
import { itemList } from "./items.js";
import { scoreOf } from "./query_model.js";

const ITEMS_SHOWN = 10;
let unpacked;

async function unpack() {
  const text = atob(byId("packed").textContent);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** If the list's row has only the beginning of the query, it `isAbridged`. */
export async function showDetail(report, row, isAbridged) {
  const { queries, items } = await (unpacked ??= unpack());
  const query = queries[row.place];
  return [
    isAbridged && [
      element("h3", {}, `The whole ${report.words.query}`),
      row.parts?.length ? showParts(row.parts) : element("p", {}, row.text),
    ],
    element("h3", {}, "Rewrite"),
    query.date && aside(`The ${report.words.query} is dated ${query.date}.`),
    query.account ? showAccount(query.account, report) : warning("The model's output was unusable, so nothing was searched."),
    query.rejected && warning(`The search engine rejected it: ${query.rejected}`),
    element("div", { class: "columns" }, itemSections(report, row, query, items)),
    element("details", {}, element("summary", {}, "Every system's score and rewrite"), systemTable(report, row, query)),
  ];
}

function itemSections(report, row, query, items) {
  const { lists, matching } = query;
  function section(name, title, total = lists[name].length, remark = null) {
    const described = lists[name].map((entry) => ({ ...(Object.hasOwn(items, entry.id) && items[entry.id]), ...entry }));
    const facts = (item) => factsOf(report, item);
    return element(
      "section",
      { class: name },
      element("h3", {}, `${title} (${whole(total)})`),
      remark,
      itemList(described, { facts, matching, folded: total > 2 * ITEMS_SHOWN ? ITEMS_SHOWN : Infinity }),
      total > described.length && aside(`The report keeps the first ${whole(described.length)} of them.`),
    );
  }
  if (!report.examined) return [section("lost", "Lost by RL"), section("gained", "Gained by RL")];
  if (!report.judged) return section("wrong", "Results", row.wrong);
  const misses = Object.entries(query.fates).filter(([kind]) => kind !== "found");
  const causes = misses.map(([kind, count]) => `${whole(count)} ${report.fates[kind]}`);
  const hasUnjudged = lists.wrong.some(({ kind }) => kind === "unjudged");
  const doubt = hasUnjudged && aside("A hit that nobody judged counts as not relevant, though it may be.");
  return [
    section("missed", "Missed", row.relevant - row.found, causes.length > 1 && aside(`${causes.join("; ")}.`)),
    section("found", "Found", row.found),
    section("wrong", report.words.screened ? "Other hits to screen" : "Wrongly found", row.wrong, doubt),
  ];
}

function factsOf(report, { kind, rank, reason, changed, grade }) {
  const position = rank && `rank ${whole(rank)}`;
  if (kind === "irrelevant") return [position, tag("worse", "judged not relevant")];
  if (kind === "unjudged") return [position, report.judged && "not judged"];
  const graded = grade && `grade ${+grade.toFixed(2)}`;
  if (kind === "found") return [position, changed && tag("better", "gained by RL"), graded];
  if (!kind) return [];
  const why = kind === "unreachable" ? report.reasons[reason] : [report.fates[kind], reason].filter(Boolean).join(": ");
  const style = { unmatched: "worse", unsearched: "worse", unreachable: "same" }[kind] ?? "noise";
  return [tag(style, capitalised(why)), position, changed && tag("worse", "found before RL"), graded];
}

function systemTable(report, row, query) {
  const hasFound = report.examined && report.judged;
  const figures = [report.metric, hasFound && "found", "hits"].filter(Boolean);
  const lines = report.systems.map((name) => {
    const values = [score(scoreOf(report, row, name)), hasFound && whole(query.found[name]), whole(query.hits[name])];
    const rewrite = query.rewrites[name];
    return element(
      "tr",
      { class: name === "trained" && "trained" },
      element("th", { scope: "row" }, element("code", {}, name)),
      values.filter(Boolean).map((value, place) => element("td", { class: "number", "data-label": figures[place] }, value)),
      element("td", { class: "rewrite" }, rewrite === null ? element("em", {}, "unusable output") : rewrite),
    );
  });
  const header = [element("th", {}, "system"), figures.map((name) => element("th", { class: "number" }, name))];
  const head = element("thead", {}, element("tr", {}, header, element("th", {}, "rewrite")));
  return element("table", { class: "others stacks" }, head, element("tbody", {}, lines));
}
