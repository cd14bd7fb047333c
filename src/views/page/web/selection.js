// Adds up the samples of one range of time, and of those, the ones of one measure and some threads.
/** @typedef {import("./profile.js").Profile} Profile */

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

/** What each stack counts for within a range of time. A sample that lasts is cut to the range. */
export class Weights {
  /** @param {Profile} profile @param {import("./state.js").Span | null} range */
  constructor(profile, range) {
    const { count, time, stack: stacks, period } = profile.samples;
    const { lasts } = profile.stacks;
    const { bySamples } = profile.written;
    const [from, end] = range ? [range.from, range.to + 1] : [-Infinity, Infinity];
    /** By stack: its weight, and then its samples. */
    const pairs = (this.pairs = new Float64Array(2 * profile.stacks.count));
    for (let sample = 0; sample < count; sample++) {
      const start = time[sample];
      const stack = stacks[sample];
      let weight = period[sample];
      if (start >= end) continue;
      if (start < from || start + weight > end) {
        if (lasts[stack]) weight = Math.min(start + weight, end) - Math.max(start, from);
        if (start < from && (weight <= 0 || !lasts[stack])) continue;
      }
      pairs[2 * stack] += bySamples ? 1 : weight;
      pairs[2 * stack + 1]++;
    }
    this.profile = profile;
  }

  /** @param {Tally} tally @param {number} stack */
  addStack(tally, stack) {
    if (this.profile.isOld[this.profile.stacks.labels[stack]]) {
      tally.oldWeight += this.pairs[2 * stack];
      tally.oldSamples += this.pairs[2 * stack + 1];
    } else {
      tally.weight += this.pairs[2 * stack];
      tally.samples += this.pairs[2 * stack + 1];
    }
  }
}

/**
 * Running sums over the stacks, in the order of their nodes, so that a subtree's total is a
 * subtraction.
 */
export class Selection {
  /**
   * @param {Weights} weights
   * @param {Uint8Array} chosen by labels
   * @param {Uint8Array} inFocus by node
   */
  constructor(weights, chosen, inFocus) {
    this.weights = weights;
    this.chosen = chosen;
    this.inFocus = inFocus;
    this.firstStack = weights.profile.stacks.firstOfNode;
    /** What shares are of. A focus does not narrow it. */
    this.whole = new Tally();
    this.sums = this.addUp(false);
    this.oldSums = weights.profile.written.differential ? this.addUp(true) : null;
  }

  /**
   * @param {boolean} old
   * @returns {Float64Array} in pairs: the weight and the samples before each stack
   */
  addUp(old) {
    const { chosen, inFocus } = this;
    const { pairs, profile } = this.weights;
    const { count, labels, node } = profile.stacks;
    const counts = chosen.map(
      (isChosen, each) => isChosen & Number(Boolean(profile.isOld[each]) === old),
    );
    const sums = new Float64Array(2 * count + 2);
    let [weight, samples] = [0, 0];
    for (let stack = 0, at = 0; stack < count; stack++, at += 2) {
      const inWhole = counts[labels[stack]];
      const inSums = inWhole & inFocus[node[stack]];
      weight += inWhole * pairs[at];
      samples += inWhole * pairs[at + 1];
      sums[at + 2] = sums[at] + inSums * pairs[at];
      sums[at + 3] = sums[at + 1] + inSums * pairs[at + 1];
    }
    Object.assign(
      this.whole,
      old ? { oldWeight: weight, oldSamples: samples } : { weight, samples },
    );
    return sums;
  }

  /** @param {number} stack */
  holds(stack) {
    const { labels, node } = this.weights.profile.stacks;
    return (
      this.chosen[labels[stack]] &&
      this.inFocus[node[stack]] &&
      this.weights.pairs[2 * stack + 1] > 0
    );
  }

  /**
   * Whether any stack ends at the nodes from `first` up to `end`.
   * @param {number} first
   * @param {number} end
   */
  hasAny(first, end) {
    const { sums, oldSums } = this;
    const from = 2 * this.firstStack[first] + 1;
    const to = 2 * this.firstStack[end] + 1;
    return sums[to] > sums[from] || (oldSums !== null && oldSums[to] > oldSums[from]);
  }

  /**
   * Adds those stacks to the tally.
   * @param {Tally} tally
   * @param {number} first
   * @param {number} end
   */
  add(tally, first, end) {
    const { sums, oldSums } = this;
    const from = 2 * this.firstStack[first];
    const to = 2 * this.firstStack[end];
    tally.weight += sums[to] - sums[from];
    tally.samples += sums[to + 1] - sums[from + 1];
    if (oldSums === null) return;
    tally.oldWeight += oldSums[to] - oldSums[from];
    tally.oldSamples += oldSums[to + 1] - oldSums[from + 1];
  }
}
