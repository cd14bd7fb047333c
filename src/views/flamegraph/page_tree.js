// The call tree of the chosen stacks. A frame finds its children only when it is wide enough to be
// drawn, so the work follows the pixels and not the size of the profile.
/* exported Stacks, Frame */
"use strict";

const STACK_FIELDS = 6;

class Stacks {
  /**
   * `nodes` holds pairs: how far back the parent is, and a function.
   * `rows` holds, for each stack: its leaf node, input, event, thread, samples and period.
   * @param {number[]} nodes
   * @param {number[]} rows
   */
  constructor(nodes, rows) {
    this.count = rows.length / STACK_FIELDS;
    /** @param {number} field */
    const column = (field) =>
      new Float64Array(this.count).map((_, stack) => rows[stack * STACK_FIELDS + field]);
    const leaves = column(0);
    this.input = column(1);
    this.event = column(2);
    this.thread = column(3);
    this.samples = column(4);
    this.period = column(5);

    const depths = new Uint32Array(nodes.length / 2);
    for (let node = 1; node < depths.length; node++) {
      depths[node] = depths[node - nodes[2 * node]] + 1;
    }
    this.starts = new Uint32Array(this.count + 1);
    leaves.forEach((leaf, stack) => (this.starts[stack + 1] = this.starts[stack] + depths[leaf]));
    this.functions = new Uint32Array(this.starts[this.count]); // each stack's, leaf first
    leaves.forEach((leaf, stack) => {
      for (let node = leaf, at = this.starts[stack]; node; node -= nodes[2 * node]) {
        this.functions[at++] = nodes[2 * node + 1];
      }
    });
  }

  /**
   * The function at that distance from the root, or from the leaf; -1 past the other end.
   * @param {number} stack
   * @param {number} depth
   * @param {boolean} inverted
   * @returns {number}
   */
  functionAt(stack, depth, inverted) {
    const start = this.starts[stack];
    const end = this.starts[stack + 1];
    if (depth >= end - start) return -1;
    return this.functions[inverted ? start + depth : end - 1 - depth];
  }

  /**
   * @param {number} stack
   * @param {Uint8Array} marks by function
   * @returns {boolean}
   */
  holdsAny(stack, marks) {
    for (let at = this.starts[stack]; at < this.starts[stack + 1]; at++) {
      if (marks[this.functions[at]]) return true;
    }
    return false;
  }
}

/**
 * @typedef {object} Shape
 * @property {Stacks} stacks
 * @property {Float64Array} weights by stack
 * @property {Uint8Array} sides by stack: 0 if old, 1 if new
 * @property {Uint32Array} ranks by function: its place among the names
 * @property {boolean} inverted
 */

class Frame {
  /**
   * @param {Shape} shape
   * @param {Frame | null} parent
   * @param {number} label a function; -1 for the root
   */
  constructor(shape, parent, label) {
    this.shape = shape;
    this.parent = parent;
    this.label = label;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = [0, 0]; // by side
    this.samples = [0, 0];
    /** @type {number[]} */
    this.members = [];
    /** @type {Frame[] | null} */
    this.found = null;
  }

  /** @param {number} stack */
  add(stack) {
    const side = this.shape.sides[stack];
    this.weight[side] += this.shape.weights[stack];
    this.samples[side] += this.shape.stacks.samples[stack];
    this.members.push(stack);
  }

  /** @returns {Frame[]} */
  children() {
    if (this.found) return this.found;
    const { stacks, ranks, inverted } = this.shape;
    /** @type {Map<number, Frame>} */
    const byLabel = new Map();
    for (const stack of this.members) {
      const label = stacks.functionAt(stack, this.depth, inverted);
      if (label < 0) continue;
      let child = byLabel.get(label);
      if (!child) byLabel.set(label, (child = new Frame(this.shape, this, label)));
      child.add(stack);
    }
    this.found = [...byLabel.values()].sort((a, b) => ranks[a.label] - ranks[b.label]);
    return this.found;
  }
}
