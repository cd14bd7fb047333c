// The table of functions. In a diff it lists the largest changes.
import { build, button, byId, rove } from "./dom.js";
import { percent } from "./figures.js";
import { Memory } from "./model.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./selection.js").Tally} Tally */
/** @typedef {import("./totals.js").FunctionSum} FunctionSum */

const ROWS_AT_A_TIME = 50;

/**
 * A share with a bar behind it, or a change in its colour.
 * @param {import("./figures.js").Figures} figures
 * @param {Tally} tally
 */
export function figureCell(figures, tally) {
  if (tally.isEmpty()) return build("td.number");
  const trend = !figures.isDiff
    ? "bar"
    : figures.isNoise(tally)
      ? "dim"
      : figures.change(tally) > 0
        ? "grew"
        : "shrank";
  const cell = build(`td.number.${trend}`, figures.brief(tally));
  cell.style.setProperty("--share", percent(figures.share(tally)));
  cell.title = figures.describe(tally).join("\n");
  return cell;
}

/**
 * A row that chooses its function.
 * @param {Model} model
 * @param {import("./state.js").Change} change
 * @param {string} list
 * @param {FunctionSum} sum
 * @param {HTMLElement[]} cells those before the name
 */
export function functionRow({ profile, figures }, change, list, { func, total }, cells) {
  const { name, kind, key } = profile.functions.list[func];
  const tag =
    (!figures.isNoise(total) && figures.fate(total)) ||
    (kind === "inlined" && !figures.isDiff ? kind : "");
  const cell = build("td.name", tag && build("span.tag", tag), name);
  const row = build("tr", ...cells, cell);
  cell.title = name;
  row.dataset.key = `${list} ${key}`;
  row.onclick = () => change({ chosen: key, frame: "" });
  return row;
}

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} label
 * @property {(sum: FunctionSum) => number | string} order ascending
 * @property {((sum: FunctionSum) => HTMLElement)} [cell] for those before the name
 */

/**
 * @param {Model} model
 * @returns {Column[]}
 */
function columnsOf({ figures, profile }) {
  const { list } = profile.functions;
  /** @type {(key: "self" | "total", label: string) => Column} */
  const figure = (key, label) => ({
    key,
    label,
    order: (sum) => -figures.importance(sum[key]),
    cell: (sum) => figureCell(figures, sum[key]),
  });
  /** @type {(key: "oldWeight" | "weight", label: string) => Column} */
  const side = (key, label) => ({
    key,
    label,
    order: ({ self }) => -self[key],
    cell: ({ self }) =>
      build(
        "td.number.wide",
        figures.isAbsolute
          ? figures.amount(self[key])
          : percent(key === "weight" ? figures.share(self) : figures.oldShare(self)),
      ),
  });
  /** @type {Column} */
  const object = { key: "object", label: "Object", order: ({ func }) => list[func].object };
  return [
    ...(figures.isDiff
      ? [
          side("oldWeight", "Old self"),
          side("weight", "New self"),
          figure("self", "Δ Self"),
          figure("total", "Δ Total"),
        ]
      : [figure("self", "Self"), figure("total", "Total")]),
    { key: "name", label: "Function", order: ({ func }) => list[func].rank },
    ...(figures.isDiff ? [] : [object]),
  ];
}

export class Table {
  /** @param {import("./state.js").Change} change */
  constructor(change) {
    this.change = change;
    this.memory = new Memory();
    this.limit = ROWS_AT_A_TIME;
  }

  /** @param {Model} model */
  show(model) {
    const { figures, query, state, chosen } = model;
    const columns = columnsOf(model);
    const isReversed = state.sort.startsWith("-");
    const sorting =
      columns.find(({ key }) => key === state.sort.slice(Number(isReversed))) ||
      columns.filter(({ key }) => key === "self")[0];
    const sums = this.memory.step("order", [figures, query, state.sort], () =>
      model.sums
        .filter(
          ({ func }) =>
            model.tree.functions[func].kind !== "thread" && (!query.marks || query.marks[func]),
        )
        .map((sum) => ({ sum, order: sorting.order(sum), total: figures.importance(sum.total) }))
        .sort(
          (a, b) =>
            (a.order < b.order ? -1 : Number(a.order > b.order)) * (isReversed ? -1 : 1) ||
            b.total - a.total,
        )
        .map(({ sum }) => sum),
    );

    this.memory.step("rows", [sums, chosen, this.limit], () => {
      byId("headings").replaceChildren(
        ...columns.map((column) => this.heading(column, column === sorting, isReversed)),
      );
      this.showRows(model, columns, sums);
      byId("more-functions").hidden = sums.length <= this.limit;
      byId("more-functions").textContent = `Show more (${sums.length - this.limit} left)`;
    });
    this.memory.step("scroll", [chosen], () => this.revealChosen());
    byId("more-functions").onclick = () => {
      this.limit *= 4;
      this.show(model);
    };
  }

  /** @param {Column} column @param {boolean} sorts @param {boolean} isReversed */
  heading({ key, label, cell }, sorts, isReversed) {
    const isWide = ["object", "oldWeight", "weight"].includes(key);
    const heading = build(
      `th.${cell ? "number" : key}.${isWide ? "wide" : ""}`,
      button(`sort ${key}`, label, () =>
        this.change({ sort: sorts && !isReversed ? `-${key}` : key }),
      ),
    );
    if (sorts) heading.setAttribute("aria-sort", isReversed === !cell ? "descending" : "ascending");
    return heading;
  }

  /**
   * The chosen function has a row even if it lies beyond the limit.
   * @param {Model} model
   * @param {Column[]} columns
   * @param {FunctionSum[]} sums
   */
  showRows(model, columns, sums) {
    const shown = sums.filter(({ func }, at) => at < this.limit || func === model.chosen);
    const rows = shown.map((sum) => {
      const row = functionRow(
        model,
        this.change,
        "function",
        sum,
        columns.flatMap(({ cell }) => (cell ? [cell(sum)] : [])),
      );
      if (!model.figures.isDiff)
        row.append(build("td.dim.wide", model.tree.functions[sum.func].object));
      row.classList.toggle("chosen", sum.func === model.chosen);
      return row;
    });
    byId("rows").replaceChildren(
      ...rove(
        rows,
        shown.findIndex(({ func }) => func === model.chosen),
      ),
    );
  }

  revealChosen() {
    const pane = byId("functions");
    const row = pane.querySelector(".chosen");
    const top = row ? row.offsetTop - pane.scrollTop : row;
    if (row && (top < row.offsetHeight || top > pane.clientHeight - row.offsetHeight)) {
      pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
    }
  }
}
