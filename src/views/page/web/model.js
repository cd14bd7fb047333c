// Derives all that is shown from the state. Each step is repeated only if its inputs have changed.
import { Figures } from "./figures.js";
import { FrameTree } from "./frames.js";
import { listMeasures } from "./measures.js";
import { Matches, parseQuery } from "./search.js";
import { Selection, Weights } from "./selection.js";
import { Shape } from "./shape.js";
import { parseSpan } from "./state.js";
import { Threads } from "./threads.js";
import { sumFunctions } from "./totals.js";

export class Memory {
  constructor() {
    /** @type {Map<string, {inputs: unknown[], result: any}>} */
    this.steps = new Map();
  }

  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs all that the result depends on
   * @param {() => T} make
   * @returns {T}
   */
  step(name, inputs, make) {
    let last = this.steps.get(name);
    if (!last || last.inputs.some((input, at) => input !== inputs[at])) {
      this.steps.set(name, (last = { inputs, result: make() }));
    }
    return last.result;
  }
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {import("./state.js").State} state
 * @param {Memory} memory
 */
export function derive(profile, state, memory) {
  const measures = memory.step("measures", [], () => listMeasures(profile.written));
  const threads = memory.step("threads", [], () => new Threads(profile));
  const measure = measures.list.find(({ key }) => key === state.measure) || measures.first;
  const range = parseSpan(state.range);
  const chosenThreads = memory.step("chosen threads", [state.threads], () =>
    threads.choose(state.threads),
  );
  const shape = memory.step(
    "shape",
    [state.focus, state.hidden, state.hiddenObjects, state.folded],
    () => new Shape(profile, state.focus, state.hidden, state.hiddenObjects, state.folded),
  );

  const weights = memory.step("weights", [state.range], () => new Weights(profile, range));
  const selection = memory.step(
    "selection",
    [weights, measure, chosenThreads, shape],
    () =>
      new Selection(
        weights,
        chosenThreads.marks.map((mark, labels) => mark & measure.counts[labels]),
        shape.inFocus,
      ),
  );
  const figures = memory.step(
    "figures",
    [selection, state.form, state.side],
    () => new Figures(profile.written, measure, selection.whole, state.form, state.side),
  );
  const sums = memory.step("sums", [selection], () => sumFunctions(profile, selection, shape));

  const upright = memory.step(
    "upright",
    [selection],
    () => new FrameTree(profile, selection, shape, null),
  );
  const uprightZoom = upright.find(state.zoom);
  const tree = state.inverted
    ? memory.step(
        "inverted",
        [uprightZoom],
        () => new FrameTree(profile, selection, shape, uprightZoom),
      )
    : upright;

  const query = memory.step("query", [state.search, state.regex], () =>
    parseQuery(profile.functions.list, state.search, state.regex),
  );
  const matches = memory.step(
    "matches",
    [tree, query],
    () => query.marks && new Matches(tree, query.marks),
  );
  const chosen = profile.functions.find(state.chosen);
  const frame = tree.find(state.frame);
  return {
    profile,
    state,
    measures: measures.list,
    measure,
    threads,
    chosenThreads,
    range,
    shape,
    weights,
    selection,
    figures,
    sums,
    tree,
    uprightZoom,
    query,
    matches,
    chosen,
    zoom: state.inverted ? tree.find(state.invertedZoom) : uprightZoom,
    frame: frame.parent && frame.func === chosen ? frame : null,
  };
}

/** @typedef {ReturnType<typeof derive>} Model */

/**
 * The change of state that zooms to a frame.
 * @param {Model} model
 * @param {import("./frames.js").Frame} frame
 */
export function zoomingTo({ tree }, frame) {
  const key = tree.keyOf(frame);
  return tree.isInverted ? { invertedZoom: key } : { zoom: key, invertedZoom: "" };
}

/**
 * The one that chooses it, and its function.
 * @param {Model} model
 * @param {import("./frames.js").Frame} frame
 */
export function choosing({ tree }, frame) {
  return { frame: tree.keyOf(frame), chosen: frame.parent ? tree.functions[frame.func].key : "" };
}
