// Finds functions by name, and the frames and stacks that hold them.
import { Tally } from "./selection.js";
/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {import("./frames.js").FrameTree} FrameTree */

/** @typedef {{marks: Uint8Array | null, problem: string}} Query no marks if nothing is sought */

/**
 * Case matters only if the text has a capital letter.
 * @param {import("./profile.js").Func[]} functions
 * @param {string} text
 * @param {string} isRegex
 * @returns {Query}
 */
export function parseQuery(functions, text, isRegex) {
  if (!text) return { marks: null, problem: "" };
  try {
    const source = isRegex ? text : text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = new RegExp(source, text === text.toLowerCase() ? "i" : "");
    return {
      marks: Uint8Array.from(functions, ({ name }) => Number(pattern.test(name))),
      problem: "",
    };
  } catch (error) {
    return { marks: null, problem: `Not a regular expression: ${String(error).split(": ").pop()}` };
  }
}

export class Matches {
  /** @param {FrameTree} tree @param {Uint8Array} marks by function */
  constructor(tree, marks) {
    const { count, parent, func, end } = tree.nodes;
    const { shown, selection } = tree;
    /** By node: whether it, or one above it, matches. */
    const above = (this.above = new Uint8Array(count));
    /** The same for those below it that have samples. */
    const below = (this.below = new Uint8Array(count));
    for (let node = 1; node < count; node++) {
      const matches =
        marks[func[node]] && shown[node] === node && selection.hasAny(node, end[node]);
      above[node] = matches ? 1 : above[parent[node]];
      for (let at = node; matches && !below[at]; at = parent[at]) below[at] = 1;
    }
    this.tree = tree;
    this.marks = marks;
    /** @type {Frame[]} */
    this.found = [];
    /** Frames that lead to matches that are not yet found, the widest last. */
    this.pending = [tree.root];
  }

  /**
   * Whether the frame, or one that is drawn under it, matches.
   * @param {Frame} frame
   */
  leadsToMatch(frame) {
    const marks = this.tree.isInverted ? this.above : this.below;
    return frame.nodes.some((node) => marks[node]);
  }

  /**
   * The frame's stacks that have a match anywhere.
   * @param {Frame} frame
   */
  within(frame) {
    const { selection, nodes } = this.tree;
    const tally = new Tally();
    for (const leaf of frame.leaves) if (this.above[leaf]) selection.add(tally, leaf, leaf + 1);
    for (const top of frame.leaves.length ? [] : frame.nodes) {
      for (let node = top; node < nodes.end[top];) {
        if (this.above[node]) selection.add(tally, node, nodes.end[node]);
        node = this.above[node] || !this.below[node] ? nodes.end[node] : node + 1;
      }
    }
    return tally;
  }

  /**
   * The matching frames, the widest first.
   * @param {number} index
   * @returns {Frame | undefined}
   */
  at(index) {
    /** @param {Frame} frame */
    const size = ({ total }) => total.weight + total.oldWeight;
    for (let frame; this.found.length <= index && (frame = this.pending.pop());) {
      if (this.marks[frame.func]) this.found.push(frame);
      for (const child of this.tree.children(frame).filter((each) => this.leadsToMatch(each))) {
        let place = this.pending.length;
        while (place && size(this.pending[place - 1]) > size(child)) place--;
        this.pending.splice(place, 0, child);
      }
    }
    return this.found[index];
  }
}
