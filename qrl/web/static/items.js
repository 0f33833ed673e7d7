// Lists of items, each with its title, link and keywords.
import { element, fill, link } from "./dom.js";
import { whole } from "./format.js";

const KEYWORDS_SHOWN = 20;

/**
 * The first `folded` items, with a button for the rest. `facts` gives what to say under an item's title, and
 * `matching` has the keywords to mark.
 */
export function itemList(items, { facts, matching = [], folded = Infinity }) {
  const marked = new Set(matching);
  const entry = (item) => itemEntry(item, facts(item), marked);
  const list = element("ul", { class: "items" }, items.slice(0, folded).map(entry));
  function unfold(event) {
    fill(list, items.map(entry));
    const first = list.children[folded];
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
    event.target.remove();
  }
  const more = items.length - folded;
  return [list, more > 0 && element("button", { type: "button", onclick: unfold }, `Show ${whole(more)} more`)];
}

function itemEntry(item, facts, marked) {
  const remarks = [...facts, item.title && `id ${item.id}`].filter(Boolean);
  return element(
    "li",
    {},
    element("div", { class: "title" }, link(item.link, item.title ?? `id ${item.id}`)),
    element("div", { class: "facts" }, remarks.map((remark) => element("span", {}, remark))),
    item.keywords && keywordLine(item.keywords, marked),
  );
}

/** Those that match come first, so that they are never among the ones that are folded away. */
function keywordLine(keywords, marked) {
  const line = element("div", { class: "keywords" });
  const ordered = keywords.toSorted((a, b) => marked.has(b) - marked.has(a));
  const written = (some) =>
    some.map((keyword, place) => [place > 0 && ", ", marked.has(keyword) ? element("mark", {}, keyword) : keyword]);
  const rest = ordered.slice(KEYWORDS_SHOWN);
  const others = element("details", {}, element("summary", {}, `${rest.length} more`), written(rest));
  return fill(line, "Keywords: ", written(ordered.slice(0, KEYWORDS_SHOWN)), rest.length > 0 && others);
}
