// The heading, the switches, and a chip for each thing that narrows the view.
import { KIND_HUES, Palette } from "./colors.js";
import { build, button, byId, segments } from "./dom.js";
import { duration } from "./figures.js";
import { flag, keysIn } from "./state.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Change} Change */

const MOST_SEGMENTS = 4;

/** @param {State} state */
export const inverting = (state) => ({ inverted: flag(!state.inverted), frame: "" });

/** @param {Model} model @param {Change} change */
function measureChoice({ measures, measure }, change) {
  if (measures.length === 1) return build("span.dim", measure.label);
  const options = measures.map(({ key, label }) => [key, label]);
  if (measures.length <= MOST_SEGMENTS)
    return segments("measure", options, measure.key, (key) => change({ measure: key }));
  const list = document.createElement("select");
  list.append(...options.map(([key, label]) => new Option(label, key, false, key === measure.key)));
  list.dataset.key = list.ariaLabel = "Event";
  list.onchange = () => change({ measure: list.value });
  return list;
}

/** @param {Model} model @param {Change} change */
function switchesOf({ state, figures, profile }, change) {
  const hasInlined = profile.written.functions.some(([, , kind]) => kind === "inlined");
  const inlined = button(
    "inlined",
    "Inlined frames",
    () => change({ folded: flag(!state.folded) }),
    !state.folded,
  );
  byId("inlined-note").hidden = !hasInlined || Boolean(state.folded);
  const forms = [
    ["share", "Shares"],
    ["absolute", "Absolute"],
  ];
  const sides = [
    ["old", "Old"],
    ["both", "Both"],
    ["new", "New"],
  ];
  return [
    button("invert", "Inverted", () => change(inverting(state)), Boolean(state.inverted)),
    ...(hasInlined ? [inlined] : []),
    button("table", "Table", () => change({ graphOnly: flag(!state.graphOnly) }), !state.graphOnly),
    ...(figures.isDiff
      ? [
          segments("form", forms, figures.isAbsolute ? "absolute" : "share", (form) =>
            change({ form }),
          ),
          build(
            "span",
            build("span.dim", "Widths "),
            segments("side", sides, figures.side, (side) => change({ side })),
          ),
        ]
      : []),
  ];
}

/**
 * @param {Model} model
 * @returns {[string, Partial<State>][]} each label, with the change that undoes it
 */
function narrowings({ profile, state, range, chosenThreads, shape, uprightZoom, zoom }) {
  const { list } = profile.functions;
  /** @param {string} keys @param {number} func */
  const without = (keys, func) =>
    keysIn(keys)
      .filter((key) => key !== list[func].key)
      .join(".");
  /** @type {[string, Partial<State>][]} */
  const all = [];
  if (range) all.push([`Time: ${duration(range.to - range.from)}`, { range: "", window: "" }]);
  if (chosenThreads.name) all.push([chosenThreads.name, { threads: "" }]);
  if (shape.focus >= 0) all.push([`Focus: ${list[shape.focus].name}`, { focus: "" }]);
  for (const func of shape.hidden)
    all.push([`Hidden: ${list[func].name}`, { hidden: without(state.hidden, func) }]);
  for (const func of shape.hiddenObjects) {
    all.push([
      `Hidden: ${list[func].object}`,
      { hiddenObjects: without(state.hiddenObjects, func) },
    ]);
  }
  if (uprightZoom.parent)
    all.push([
      `${state.inverted ? "Within" : "Zoom"}: ${list[uprightZoom.func].name}`,
      { zoom: "" },
    ]);
  if (state.inverted && zoom.parent)
    all.push([`Zoom: ${list[zoom.func].name}`, { invertedZoom: "" }]);
  return all;
}

/** @param {Model} model */
function legendOf({ figures, profile }) {
  const palette = new Palette();
  const kinds = new Set(profile.functions.list.map(({ kind }) => kind));
  const entries = figures.isDiff
    ? [
        ["shrank", palette.ofChange(-1)],
        ["~ noise", palette.quiet],
        ["grew", palette.ofChange(1)],
        ["+ appeared, − disappeared", ""],
      ]
    : Object.keys(KIND_HUES)
        .filter((kind) => kinds.has(kind) && kind !== "thread")
        .map((kind) => [kind, palette.ofKind(kind, 1)]);
  return entries.map(([label, color]) => {
    const swatch = build(color ? "i" : "i.dashed");
    swatch.style.background = color;
    return build("span", swatch, label);
  });
}

/** @param {Model} model @param {Change} change */
export function showToolbar(model, change) {
  const { figures } = model;
  const { weight, samples, oldWeight, oldSamples } = figures.whole;
  const extents = [
    figures.isDiff && figures.extent(oldWeight, oldSamples),
    figures.extent(weight, samples),
  ];
  byId("summary").textContent = extents.filter(Boolean).join("  →  ");
  byId("panels").hidden = Boolean(model.state.graphOnly);
  byId("measure").replaceChildren(measureChoice(model, change));
  byId("switches").replaceChildren(...switchesOf(model, change));
  byId("legend").replaceChildren(...legendOf(model));
  byId("chips").replaceChildren(
    ...narrowings(model).map(([label, undoing]) =>
      Object.assign(
        button(`chip ${label}`, build("span.cut", label), () => change(undoing)),
        { title: `Remove ${label}` },
      ),
    ),
  );
}
