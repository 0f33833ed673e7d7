// The results for a query as typed and for its rewrite, side by side.
import { aside, element, tag, warning } from "./dom.js";
import { counted, shortened, whole } from "./format.js";
import { itemList } from "./items.js";

const SEARCH_SHOWN = 140;
const RESULTS_SHOWN = 10;
const TITLES = { original: "Before: as typed", start: "Before: untrained", trained: "After: rewritten" };

export function showResults({ before, after }, isAsTyped) {
  const titles = isAsTyped ? { ...TITLES, trained: "After: the items rewritten" } : TITLES;
  const columns = [
    resultColumn("before", titles, before, (item) => absence(item, after, "worse", "dropped")),
    resultColumn("after", titles, after, (item) => absence(item, before, "better", "new") || movement(item)),
  ];
  return element("div", { class: "columns" }, columns);
}

function resultColumn(id, titles, { system, searched, total, rejected, results, matching }, change) {
  const heading = [
    element("h3", {}, titles[system]),
    system === "start" && aside("As typed it finds nothing, so this is the rewriter as it was before RL."),
    aside(element("code", {}, shortened(searched, SEARCH_SHOWN))),
    rejected && warning(`The search engine rejected it: ${rejected}`),
    element("p", {}, total ? counted(total, "hit", "hits") : "No hits"),
  ];
  const facts = (item) => [`rank ${item.rank}`, change(item)];
  const list = itemList(results, { facts, matching, folded: RESULTS_SHOWN });
  return element("section", { id }, element("div", {}, heading), element("div", {}, list));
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
