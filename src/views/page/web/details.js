// The chosen function: its full name, what can be done with it, its callers, callees and code.
import { instructionRows, listingsOf, sourceRows } from "./code.js";
import { build, button, byId, rove, segments } from "./dom.js";
import { ratio } from "./figures.js";
import { originOf } from "./graph.js";
import { keysIn } from "./state.js";
import { figureCell, functionRow } from "./table.js";
import { sumCalls } from "./totals.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./state.js").Change} Change */

const MOST_CALLS = 100;

/**
 * What the buttons and their keys do with the chosen function.
 * @param {Model} model
 * @returns {{key: string, label: string, changes: Partial<import("./state.js").State>}[]}
 */
export function functionActions({ profile, state, chosen, shape }) {
  if (chosen < 0) return [];
  const { key, object } = profile.functions.list[chosen];
  /** @param {string} list */
  const adding = (list) => [...new Set([...keysIn(list), key])].join(".");
  const gone = { chosen: "", frame: "" };
  return [
    {
      key: "f",
      label: shape.focus === chosen ? "Unfocus" : "Focus",
      changes: { focus: shape.focus === chosen ? "" : key },
    },
    { key: "h", label: "Hide", changes: { hidden: adding(state.hidden), ...gone } },
    ...(object
      ? [
          {
            key: "o",
            label: "Hide object",
            changes: { hiddenObjects: adding(state.hiddenObjects), ...gone },
          },
        ]
      : []),
  ];
}

/** This way needs no secure context, and leaves the name selected if it fails. */
export function copyName() {
  const selection = getSelection();
  if (!selection || !byId("full-name")) return;
  selection.selectAllChildren(byId("full-name"));
  document.execCommand("copy");
}

/**
 * @param {Model} model
 * @param {Change} change
 * @param {string} title
 * @param {import("./totals.js").FunctionSum[]} sums
 */
function callList(model, change, title, sums) {
  const { figures } = model;
  const rows = sums
    .sort((a, b) => figures.importance(b.total) - figures.importance(a.total))
    .slice(0, MOST_CALLS)
    .map((sum) => functionRow(model, change, title, sum, [figureCell(figures, sum.total)]));
  const rest = sums.length - rows.length;
  return build(
    `div.${title.toLowerCase()}`,
    build("h3", title),
    build("table", build("tbody", ...rove(rows, 0))),
    (rest > 0 || !rows.length) && build("p.dim", rest ? `and ${rest} smaller ones` : "none"),
  );
}

/** @param {Model} model @param {Change} change @param {string} tab */
function tabContent(model, change, tab) {
  const { profile, selection, shape, chosen } = model;
  if (tab === "calls") {
    const { callers, callees } = sumCalls(profile, selection, shape, chosen);
    return build(
      "div.calls",
      callList(model, change, "Callers", callers),
      callList(model, change, "Callees", callees),
    );
  }
  const listings = listingsOf(model);
  const rows = (tab === "source" ? sourceRows : instructionRows)(model, listings);
  const lack = listings.length
    ? "No sample that is selected has a line here."
    : "The page has only the code of the hottest functions whose files were found.";
  const headings = build(
    "tr",
    build("th.number", "Self"),
    build("th.number", "Total"),
    build("th"),
    build("th"),
  );
  return rows.length
    ? build("table.listing", build("thead", headings), build("tbody", ...rows))
    : build("p.dim", lack);
}

/** @param {Model} model */
function summaryOf({ sums, chosen, figures, frame, profile }) {
  const sum = sums.find(({ func }) => func === chosen);
  /** @param {string} label @param {import("./selection.js").Tally} tally */
  const figure = (label, tally) =>
    `${label} ${figures.brief(tally)}${figures.isDiff ? "" : ` (${figures.amount(tally.weight)})`}`;
  return [
    originOf(profile.functions.list[chosen]),
    ...(sum ? [figure("self", sum.self), figure("total", sum.total)] : ["not in what is selected"]),
    ...(frame ? [figure("this frame", frame.total)] : []),
  ].join(" · ");
}

/** @param {HTMLElement} pane */
function markHottest(pane) {
  const rows = /** @type {HTMLElement[]} */ ([...pane.querySelectorAll("[data-heat]")]);
  const [hottest] = rows.sort((a, b) => Number(b.dataset.heat) - Number(a.dataset.heat));
  for (const row of rows)
    row.style.setProperty(
      "--warmth",
      String(ratio(Number(row.dataset.heat), Number(hottest.dataset.heat))),
    );
  if (hottest) pane.scrollTop = hottest.offsetTop - pane.clientHeight / 2;
}

/** @param {Model} model @param {Change} change */
export function showDetails(model, change) {
  const { profile, state, chosen } = model;
  byId("hint").hidden = chosen >= 0;
  if (chosen < 0) return byId("chosen").replaceChildren();

  const tabs = [
    ["calls", "Calls"],
    ["source", "Source"],
    ["instructions", "Instructions"],
  ];
  const hasCode = profile.written.listings.length > 0;
  const tab = hasCode && tabs.some(([key]) => key === state.tab) ? state.tab : "calls";
  const actions = functionActions(model).map(({ key, label, changes }) =>
    button(`action ${key}`, label, () => change(changes)),
  );
  const pane = build("div.pane", tabContent(model, change, tab));
  if (tab !== "calls") pane.tabIndex = 0; // for scrolling
  byId("chosen").replaceChildren(
    Object.assign(build("h2.name", profile.functions.list[chosen].name), { id: "full-name" }),
    Object.assign(build("p.dim", summaryOf(model)), { id: "figures" }),
    build(
      "div.tools",
      hasCode && segments("tab", tabs, tab, (value) => change({ tab: value })),
      ...actions,
      button("copy", "Copy name", copyName),
    ),
    pane,
  );
  markHottest(pane);
}
