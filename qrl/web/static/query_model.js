// The report's queries, with the columns and filters by which they can be sorted and chosen.
import { score, signed, whole } from "./format.js";
import { matcher, searchable } from "./word_search.js";

const TIE = 1e-9;
const SYNTAX = /\^[\d.]+|\[[\w :/~]+\]|\b(?:AND|OR|NOT)\b/g;
const collator = new Intl.Collator("en", { numeric: true });

export function scoreOf(report, row, system) {
  return row.scores[report.systems.indexOf(system)];
}

function changeOf(report, row, against) {
  const change = scoreOf(report, row, "trained") - scoreOf(report, row, against);
  return Math.abs(change) > TIE ? change : 0;
}

/** The columns of figures. `orders` names the ascending and the descending order, and `first` is the more useful. */
export function figureColumns(report, against) {
  const columns = {
    score: {
      label: report.metric,
      value: (row) => scoreOf(report, row, "trained"),
      write: score,
      orders: ["worst first", "best first"],
    },
    change: {
      label: `against ${against}`,
      value: (row) => changeOf(report, row, against),
      write: (change) => (change ? signed(change) : "same"),
      style: (change) => (change > 0 ? "better" : change < 0 ? "worse" : "muted"),
      orders: ["largest loss first", "largest gain first"],
    },
    missed: report.examined && report.judged && {
      label: "missed",
      value: (row) => row.relevant - row.found,
      write: (missed, row) => `${whole(missed)} of ${whole(row.relevant)}`,
      orders: ["fewest missed", "most missed"],
      first: "descending",
    },
    wrong: report.examined && report.judged && !report.words.screened && {
      label: "wrongly found",
      value: (row) => row.wrong,
      write: whole,
      orders: ["fewest wrongly found", "most wrongly found"],
      first: "descending",
    },
    hits: { label: "hits", value: (row) => row.hits, write: whole, orders: ["fewest hits", "most hits"], first: "descending" },
  };
  return Object.fromEntries(Object.entries(columns).filter(([, column]) => column));
}

/** Each filter's label and test. */
export function filters(report, against) {
  return {
    all: [`all ${report.words.queries}`, () => true],
    worse: [`worse than ${against}`, (row) => changeOf(report, row, against) < 0],
    better: [`better than ${against}`, (row) => changeOf(report, row, against) > 0],
    missing: ["with misses", (row) => row.found < row.relevant],
    empty: ["with no hits", (row) => row.hits === 0],
    unreachable: [`with unfindable ${report.words.items}`, (row) => row.unreachable > 0],
    novel: ["with no twin in training", (row) => row.novel],
    unusable: ["with unusable output", (row) => row.rewrite === null],
  };
}

/** The rows that the settings choose, in their order. */
export function chosenRows(report, { search, show, sort, order, against }) {
  let rows = report.rows.filter(filters(report, against)[show][1]);
  if (search.trim()) {
    const matches = matcher(search);
    rows = rows.filter((row) => matches((row.words ??= wordsOf(row))));
  }
  const sign = order === "descending" ? -1 : 1;
  if (sort === "text") return rows.sort((a, b) => sign * collator.compare(a.text, b.text));
  const { value } = figureColumns(report, against)[sort];
  return rows.sort((a, b) => sign * (value(a) - value(b)));
}

/** A rewrite's weights, field tags and operators are no words of it. */
function wordsOf(row) {
  return searchable(`${row.text} ${row.id} ${(row.rewrite ?? "").replace(SYNTAX, " ")}`);
}
