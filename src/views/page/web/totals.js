// Sums by function. A stack counts once towards a total, however deep a recursion goes.
import { Tally } from "./selection.js";
/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./selection.js").Selection} Selection */
/** @typedef {import("./shape.js").Shape} Shape */

/** `end` is that of the last subtree that was counted. */
class Sum {
  /** @param {number} func */
  constructor(func) {
    this.func = func;
    this.self = new Tally();
    this.total = new Tally();
    this.end = 0;
  }
}

/** @typedef {{func: number, self: Tally, total: Tally}} FunctionSum */

class Sums {
  /** @param {Profile} profile @param {Selection} selection */
  constructor(profile, selection) {
    this.ends = profile.nodes.end;
    this.selection = selection;
    /** @type {(Sum | null)[]} */
    this.byFunction = profile.functions.list.map(() => null);
    /** @type {FunctionSum[]} */
    this.list = [];
  }

  /** @param {number} func */
  of(func) {
    let sum = this.byFunction[func];
    if (!sum) this.list.push((sum = this.byFunction[func] = new Sum(func)));
    return sum;
  }

  /** @param {number} func @param {number} node not before any that was added already */
  addSubtree(func, node) {
    const sum = this.of(func);
    if (node >= sum.end) this.selection.add(sum.total, node, (sum.end = this.ends[node]));
  }
}

/** @param {Profile} profile @param {Selection} selection @param {Shape} shape */
export function sumFunctions(profile, selection, { shown }) {
  const { count, end, func } = profile.nodes;
  const sums = new Sums(profile, selection);
  for (let node = 1; node < count; node++) {
    if (!selection.hasAny(node, end[node])) {
      node = end[node] - 1;
    } else if (shown[node]) {
      selection.add(sums.of(func[shown[node]]).self, node, node + 1);
      if (shown[node] === node) sums.addSubtree(func[node], node);
    }
  }
  return sums.list;
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {Shape} shape
 * @param {number} chosen
 */
export function sumCalls(profile, selection, { shown }, chosen) {
  const { count, end, func, parent } = profile.nodes;
  const callers = new Sums(profile, selection);
  const callees = new Sums(profile, selection);
  for (let node = 1; node < count; node++) {
    const caller = func[shown[parent[node]]];
    if (func[node] !== chosen && caller !== chosen) continue;
    if (caller < 0 || shown[node] !== node || !selection.hasAny(node, end[node])) continue;
    if (func[node] === chosen) callers.addSubtree(caller, node);
    if (caller === chosen) callees.addSubtree(func[node], node);
  }
  return { callers: callers.list, callees: callees.list };
}
