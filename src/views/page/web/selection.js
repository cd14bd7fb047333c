// Adds up the samples of one measure, one range of time and some of the threads.
import { isWait } from "./measures.js";
/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./measures.js").Measure} Measure */

const FIELDS = 4; // of a Tally

/** What some stacks count for. Outside a diff, nothing is old. */
export class Tally {
  constructor() {
    this.weight = 0;
    this.samples = 0;
    this.oldWeight = 0;
    this.oldSamples = 0;
  }

  isEmpty() {
    return this.samples + this.oldSamples === 0;
  }
}

/** What each stack counts for within a range of time. */
export class Weights {
  /**
   * @param {Profile} profile
   * @param {Measure} measure
   * @param {import("./state.js").Span | null} range
   */
  constructor(profile, measure, range) {
    const { count, time, stack: stacks, period } = profile.samples;
    const { from, to } = range || { from: -Infinity, to: Infinity };
    const scales = measure.scales();
    const { isClock } = measure;
    const bySamples = measure.unit === "samples";
    const weight = (this.weight = new Float64Array(profile.stacks.count));
    const samples = (this.samples = new Float64Array(profile.stacks.count));
    for (let sample = 0; sample < count; sample++) {
      const stack = stacks[sample];
      const end = time[sample];
      if (end < from || (end > to && !isClock) || !scales[stack]) continue;
      let value = bySamples ? 1 : period[sample] * scales[stack];
      if (isClock && isWait(profile, stack)) {
        value = Math.min(end, to) - Math.max(end - value, from);
        if (value <= 0) continue;
      } else if (end > to) {
        continue;
      }
      weight[stack] += value;
      samples[stack]++;
    }
    this.profile = profile;
  }

  /** @param {Tally} tally @param {number} stack */
  addStack(tally, stack) {
    if (this.profile.isOld(this.profile.stacks.labels[stack])) {
      tally.oldWeight += this.weight[stack];
      tally.oldSamples += this.samples[stack];
    } else {
      tally.weight += this.weight[stack];
      tally.samples += this.samples[stack];
    }
  }
}

/** Running sums over the nodes, so that a subtree's total is one subtraction. */
export class Selection {
  /**
   * @param {Weights} weights
   * @param {Uint8Array} chosen by labels
   * @param {Uint8Array} inFocus by node
   */
  constructor(weights, chosen, inFocus) {
    const { profile } = weights;
    const { stacks, nodes } = profile;
    const offsets = chosen.map((_, labels) => (profile.isOld(labels) ? 2 : 0));
    const sums = (this.sums = new Float64Array((nodes.count + 1) * FIELDS));
    /** Which stacks count. */
    this.holds = new Uint8Array(stacks.count);
    /** What shares are of. A focus does not narrow it. */
    this.whole = new Tally();
    for (let stack = 0; stack < stacks.count; stack++) {
      if (!weights.samples[stack] || !chosen[stacks.labels[stack]]) continue;
      weights.addStack(this.whole, stack);
      if (!inFocus[stacks.node[stack]]) continue;
      const at = (stacks.node[stack] + 1) * FIELDS + offsets[stacks.labels[stack]];
      sums[at] += weights.weight[stack];
      sums[at + 1] += weights.samples[stack];
      this.holds[stack] = 1;
    }
    for (let at = FIELDS; at < sums.length; at++) sums[at] += sums[at - FIELDS];
    this.weights = weights;
  }

  /**
   * Whether any stack ends at the nodes from `first` up to `end`.
   * @param {number} first
   * @param {number} end
   */
  hasAny(first, end) {
    const { sums } = this;
    return sums[end * FIELDS + 1] > sums[first * FIELDS + 1] || sums[end * FIELDS + 3] > sums[first * FIELDS + 3];
  }

  /**
   * Adds those stacks to the tally.
   * @param {Tally} tally
   * @param {number} first
   * @param {number} end
   */
  add(tally, first, end) {
    const { sums } = this;
    tally.weight += sums[end * FIELDS] - sums[first * FIELDS];
    tally.samples += sums[end * FIELDS + 1] - sums[first * FIELDS + 1];
    tally.oldWeight += sums[end * FIELDS + 2] - sums[first * FIELDS + 2];
    tally.oldSamples += sums[end * FIELDS + 3] - sums[first * FIELDS + 3];
  }
}
