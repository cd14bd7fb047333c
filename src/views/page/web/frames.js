// The tree that the graph draws. A frame finds its children only when it is asked for them, so the
// work follows the pixels and not the size of the profile.
import { hashOf } from "./profile.js";
import { Tally } from "./selection.js";

/** Some nodes of one function, which the same path leads to. */
export class Frame {
  /** @param {Frame | null} parent @param {number} func -1 for the root */
  constructor(parent, func) {
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = new Tally();
    /** @type {number[]} */
    this.nodes = [];
    /** @type {number[]} in an inverted tree: where the stack that reached each node ends */
    this.leaves = [];
    /** @type {Frame[] | null} */
    this.children = null;
  }
}

export class FrameTree {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./selection.js").Selection} selection
   * @param {import("./shape.js").Shape} shape
   * @param {Frame | null} inverting a frame of the upright tree, whose stacks this one inverts
   */
  constructor(profile, selection, shape, inverting) {
    this.nodes = profile.nodes;
    this.functions = profile.functions.list;
    this.selection = selection;
    this.shown = shape.shown;
    this.isInverted = inverting !== null;
    /** By function: one more than its place among the children that are being gathered. */
    this.places = new Uint32Array(this.functions.length);
    this.root = new Frame(null, -1);
    this.root.nodes = inverting ? inverting.nodes : [0];
    for (const node of this.root.nodes) selection.add(this.root.total, node, this.nodes.end[node]);
  }

  /** @param {Frame} frame */
  children(frame) {
    if (frame.children) return frame.children;
    /** @type {Frame[]} */
    const children = (frame.children = []);
    if (!this.isInverted) this.gatherCallees(frame, children);
    else if (frame.parent) this.gatherCallers(frame, children);
    else this.gatherLeaves(frame, children);
    for (const child of children) this.places[child.func] = 0;
    /** @param {Frame} child */
    const order = ({ func, total }) =>
      this.isInverted ? -total.weight - total.oldWeight : this.functions[func].rank;
    return children.sort((a, b) => order(a) - order(b));
  }

  /** @param {Frame} frame @param {Frame[]} children @param {number} node */
  enter(frame, children, node) {
    const func = this.nodes.func[node];
    if (!this.places[func]) this.places[func] = children.push(new Frame(frame, func));
    const child = children[this.places[func] - 1];
    child.nodes.push(node);
    return child;
  }

  /** @param {Frame} frame @param {Frame[]} children */
  gatherCallees(frame, children) {
    const { end } = this.nodes;
    for (const top of frame.nodes) {
      for (let node = top + 1; node < end[top];) {
        const appears = this.shown[node] === node;
        const counts = this.selection.hasAny(node, end[node]);
        if (appears && counts)
          this.selection.add(this.enter(frame, children, node).total, node, end[node]);
        node = appears || !counts ? end[node] : node + 1;
      }
    }
  }

  /** @param {Frame} frame @param {Frame[]} children @param {number} node @param {number} leaf */
  enterStack(frame, children, node, leaf) {
    if (!node) return;
    const child = this.enter(frame, children, node);
    child.leaves.push(leaf);
    this.selection.add(child.total, leaf, leaf + 1);
  }

  /** @param {Frame} root @param {Frame[]} children */
  gatherLeaves(root, children) {
    for (const top of root.nodes) {
      for (let leaf = top; leaf < this.nodes.end[top]; leaf++) {
        if (this.selection.hasAny(leaf, leaf + 1))
          this.enterStack(root, children, this.shown[leaf], leaf);
      }
    }
  }

  /** @param {Frame} frame @param {Frame[]} children */
  gatherCallers(frame, children) {
    const { parent, func } = this.nodes;
    const { leaves, total } = frame;
    const nodes = frame.nodes.slice();
    let hasOneCaller = true;
    for (let at = 0; at < nodes.length; at++) {
      nodes[at] = this.shown[parent[nodes[at]]];
      if (func[nodes[at]] !== func[nodes[0]]) hasOneCaller = false;
    }
    // Most frames have, and then nothing needs adding up.
    if (hasOneCaller && nodes[0])
      children.push(Object.assign(new Frame(frame, func[nodes[0]]), { nodes, leaves, total }));
    else
      for (let at = 0; at < nodes.length; at++)
        this.enterStack(frame, children, nodes[at], leaves[at]);
  }

  /**
   * A key holds the two ends of one stretch of nodes that leads to the frame, so it stays good when
   * frames are hidden or folded. A hash tells it from a key of another profile.
   * @param {Frame} frame
   */
  keyOf(frame) {
    if (!frame.parent) return "";
    const [inner, outer] = this.isInverted
      ? [frame.leaves[0], frame.nodes[0]]
      : [frame.nodes[0], 0];
    return [inner, outer, this.check(inner)].map((number) => number.toString(36)).join("-");
  }

  /** @param {number} node */
  check(node) {
    return hashOf(`${this.functions[this.nodes.func[node]].key} ${this.nodes.count}`) % 36 ** 3;
  }

  /**
   * The frame with this key, or the nearest one before it that has samples.
   * @param {string} key
   */
  find(key) {
    const [inner, outer, check] = key.split("-").map((digits) => parseInt(digits, 36));
    let frame = this.root;
    if (!(inner > 0 && inner < this.nodes.count && check === this.check(inner))) return frame;
    const path = [];
    for (let node = inner; node && node >= outer; node = this.nodes.parent[node]) {
      if (this.shown[node] === node) path.push(this.nodes.func[node]);
    }
    for (const func of this.isInverted ? path : path.reverse()) {
      const child = this.children(frame).find((each) => each.func === func);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}
