// The results for a query as typed and for its rewrite, side by side.
import { aside, element, tag, warning } from "./dom.js";
import { counted, shortened, whole } from "./format.js";
import { itemList } from "./items.js";

const SEARCH_SHOWN = 140;

export function showResults({ before, after }) {
  const columns = [
    resultColumn("before", "Before: as typed", before, (item) => absence(item, after, "worse", "dropped")),
    resultColumn("after", "After: rewritten", after, (item) => absence(item, before, "better", "new") || movement(item)),
  ];
  return element("div", { class: "columns" }, columns);
}

function resultColumn(id, title, { searched, total, rejected, results, matching }, change) {
  const shown = results.length < total ? `, of which the first ${whole(results.length)} follow` : "";
  const heading = [
    element("h3", {}, title),
    aside(element("code", {}, shortened(searched, SEARCH_SHOWN))),
    rejected && warning(`The search engine rejected it: ${rejected}`),
    element("p", {}, total ? `${counted(total, "hit", "hits")}${shown}` : "No hits"),
  ];
  const facts = (item) => [`rank ${item.rank}`, change(item)];
  return element("section", { id }, element("div", {}, heading), element("div", {}, itemList(results, { facts, matching })));
}

/** An item that the other search did not fetch may still be among its further hits. */
function absence(item, other, style, word) {
  if (item.other_rank) return null;
  return tag(style, other.fetched < other.total ? `not in the other's first ${whole(other.fetched)}` : word);
}

function movement({ rank, other_rank: earlier }) {
  if (rank === earlier) return null;
  return rank < earlier ? tag("better", `up from ${whole(earlier)}`) : tag("same", `down from ${whole(earlier)}`);
}
