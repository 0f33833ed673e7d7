// The header and the rows of the report's table of queries.
import { element, fill, warning } from "./dom.js";
import { shortened } from "./format.js";
import { showDetail } from "./query_detail.js";

const TEXT_SHOWN = 160;
const PART_SHOWN = 90;
const REWRITE_SHOWN = 120;

/** `sortBy` is called with a column's key when its heading is pressed. */
export function headerRow(report, columns, { sort, order }, sortBy) {
  const heading = (key, label, attributes) =>
    element(
      "th",
      { ...attributes, "aria-sort": key === sort && order },
      element("button", { type: "button", class: "sorter", id: `by-${key}`, onclick: () => sortBy(key) }, label),
    );
  const longestWord = (label) => Math.max(...label.split(" ").map((word) => word.length));
  const figures = Object.entries(columns).map(([key, { label }]) =>
    heading(key, label, { class: "number", style: `--letters: ${longestWord(label)}` }),
  );
  return element("tr", {}, heading("text", report.words.query), element("th", {}, "rewrite"), figures);
}

/** A query's row, and the row under it for its detail. `toggled` is told whenever that is opened or closed. */
export function queryRows(report, columns, row, isOpen, toggled) {
  const cell = element("td", { colspan: 2 + Object.keys(columns).length }, "Unpacking…");
  const detail = element("tr", { class: "detail" }, cell);
  const opener = element("button", { type: "button", class: "opener", "aria-expanded": "false" }, summaryOf(row));
  const figures = Object.values(columns).map(({ label, value, write, style }) =>
    element("td", { class: `number ${style?.(value(row)) ?? ""}`, "data-label": label }, write(value(row), row)),
  );
  const rewrite = row.rewrite === null ? element("em", {}, "unusable output") : shortened(row.rewrite, REWRITE_SHOWN);
  const line = element(
    "tr",
    { class: "query" },
    element("th", { scope: "row" }, opener, element("div", { class: "id muted small" }, `id ${row.id}`)),
    element("td", { class: "rewrite", "data-label": "rewrite" }, rewrite || element("em", {}, "no terms")),
    figures,
  );

  function open() {
    opener.ariaExpanded = "true";
    showDetail(report, row, isAbridged(row)).then(
      (content) => fill(cell, content),
      (error) => fill(cell, warning(`This browser cannot show the details: ${error.message}`)),
    );
    return detail;
  }
  opener.addEventListener("click", () => {
    opener.ariaExpanded = "false";
    if (detail.isConnected) detail.remove();
    else line.after(open());
    toggled(detail.isConnected);
  });
  return [line, isOpen && open()];
}

function isAbridged({ text, parts = [] }) {
  return parts.length ? parts.some(([, part]) => part.length > PART_SHOWN) : text.length > TEXT_SHOWN;
}

function summaryOf({ text, parts = [] }) {
  if (!parts.length) return shortened(text, TEXT_SHOWN);
  return parts.map(([label, part]) =>
    element("span", { class: "part" }, element("span", { class: "muted" }, `${label}: `), shortened(part, PART_SHOWN)),
  );
}
