// The report's list of queries: its controls and its pages.
import { readState, writeState } from "./address_state.js";
import { byId, element, fill } from "./dom.js";
import { whole } from "./format.js";
import { chosenRows, figureColumns, filters } from "./query_model.js";
import { headerRow, queryRows } from "./query_table.js";

const report = JSON.parse(byId("listed").textContent);
for (const [place, row] of report.rows.entries()) {
  row.place = place;
  row.text ??= row.parts.map(([, part]) => part).join(" ");
}

// Rows are tall on a narrow screen, and where they hold a review's question.
const PAGE_SIZE = report.words.screened || matchMedia("(max-width: 46rem)").matches ? 10 : 25;
const ORDERS = ["ascending", "descending"];
const DEFAULTS = { search: "", show: "all", sort: "score", order: "ascending", against: "start", page: "1", open: "" };
const rivals = report.systems.filter((name) => name !== "trained");
const state = validated(readState(DEFAULTS));

/** The address may have been edited, or made for another report. */
function validated(given) {
  const allowed = {
    show: Object.keys(filters(report, "start")),
    sort: ["text", ...Object.keys(figureColumns(report, "start"))],
    order: ORDERS,
    against: rivals,
  };
  const wrong = Object.keys(allowed).filter((key) => !allowed[key].includes(given[key]));
  return { ...given, ...Object.fromEntries(wrong.map((key) => [key, DEFAULTS[key]])) };
}

function update(changes) {
  Object.assign(state, { page: 1 }, changes);
  render();
  writeState(state, DEFAULTS);
}

function render() {
  const columns = figureColumns(report, state.against);
  const rows = chosenRows(report, state);
  const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  state.page = Math.min(pages, Math.max(1, parseInt(state.page) || 1));
  const shown = rows.slice((state.page - 1) * PAGE_SIZE, state.page * PAGE_SIZE);
  const lines = shown.map((row) =>
    queryRows(report, columns, row, openPlaces().includes(`${row.place}`), (isOpen) => rememberOpen(row, isOpen)),
  );
  fill(byId("inputs").tHead, headerRow(report, columns, state, (key) => sortBy(key, columns[key])));
  fill(byId("inputs").tBodies[0], lines);
  byId("count").textContent = `${whole(rows.length)} of ${whole(report.rows.length)}`;
  byId("page").textContent = `Page ${whole(state.page)} of ${whole(pages)}`;
  byId("pages").hidden = pages === 1;
  byId("previous").disabled = state.page === 1;
  byId("next").disabled = state.page === pages;
  renderControls(columns);
}

function renderControls(columns) {
  const sorts = [...Object.entries(columns), ["text", { orders: ["A to Z", "Z to A"] }]].flatMap(([key, { orders }]) =>
    orders.map((label, place) => [`${key} ${ORDERS[place]}`, label]),
  );
  const shows = Object.entries(filters(report, state.against))
    .map(([key, [label, test]]) => [key, label, report.rows.filter(test).length])
    .filter(([key, , count]) => count || [state.show, "worse", "better"].includes(key))
    .map(([key, label, count]) => [key, `${label} (${whole(count)})`]);
  setOptions("sort", sorts, `${state.sort} ${state.order}`);
  setOptions("show", shows, state.show);
  setOptions("against", rivals.map((name) => [name, name]), state.against);
}

function setOptions(id, options, chosen) {
  fill(byId(id), options.map(([value, label]) => element("option", { value }, label))).value = chosen;
}

function sortBy(key, column) {
  const reversed = ORDERS.find((order) => order !== state.order);
  update({ sort: key, order: key === state.sort ? reversed : (column?.first ?? "ascending") });
  byId(`by-${key}`).focus();
}

function turnPage(step) {
  update({ page: state.page + step });
  byId("inputs").focus({ preventScroll: true });
  byId("inputs").scrollIntoView();
}

function openPlaces() {
  return state.open.split("-").filter(Boolean);
}

function rememberOpen(row, isOpen) {
  const others = openPlaces().filter((place) => place !== `${row.place}`);
  state.open = (isOpen ? [...others, row.place] : others).join("-");
  writeState(state, DEFAULTS);
}

byId("search").value = state.search;
byId("search").addEventListener("input", ({ target }) => update({ search: target.value }));
byId("show").addEventListener("change", ({ target }) => update({ show: target.value }));
byId("against").addEventListener("change", ({ target }) => update({ against: target.value }));
byId("sort").addEventListener("change", ({ target }) => {
  const [sort, order] = target.value.split(" ");
  update({ sort, order });
});
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
// Going back from one section of this page to another leaves the list as it is.
addEventListener("popstate", () => writeState(state, DEFAULTS));
render();
