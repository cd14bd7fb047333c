// The profile as page.c wrote it, made ready for counting. Nothing changes it afterwards.
import { addUpSteps, unpack } from "./column.js";

/**
 * @typedef {object} Written
 * @property {string} title
 * @property {boolean} differential input 0 is the old recording, and 1 the new
 * @property {boolean} absolute
 * @property {number} noiseDeviations
 * @property {number} event the one to show first
 * @property {boolean} bySamples
 * @property {{name: string, isTime: boolean, dispersions: number[]}[]} events
 * @property {Labels[]} labels
 * @property {[string, string | null, string][]} functions name, object and kind
 * @property {import("./trust.js").Diagnosis[]} diagnoses by input
 * @property {import("./code.js").Listing[]} listings
 * @property {Record<string, string>} columns
 */

/**
 * What tells stacks apart besides their frames. A sample with a state lasts for its period.
 * @typedef {{input: number, event: number, pid: number, tid: number, process: string, thread:
 *   string,
 *   state: "" | "running" | "waiting"}} Labels
 */

/**
 * `key` names it in the URL, and `rank` is its place among the names.
 * @typedef {{name: string, object: string, kind: string, key: string, rank: number}} Func
 */

/** @param {string} text */
export function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x1000193);
  return hash >>> 0;
}

/** Functions are numbered anew: a diff matches them by name alone, inlined or not. */
class Functions {
  /** @param {Written} written */
  constructor(written) {
    /** @type {Func[]} */
    this.list = [];
    /** @type {Map<string, number>} */
    this.byKey = new Map();
    /** @type {Map<string, number>} */
    const known = new Map();
    this.numbers = written.functions.map(([name, object, kind]) => {
      const family = kind === "inlined" ? "user" : kind;
      const identity = (written.differential ? [name, family] : [name, object, kind]).join("\n");
      if (!known.has(identity)) known.set(identity, this.add(identity, name, object || "", kind));
      return Number(known.get(identity));
    });
    [...this.list]
      .sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))
      .forEach((func, rank) => (func.rank = rank));
  }

  /** @param {string} identity @param {string} name @param {string} object @param {string} kind */
  add(identity, name, object, kind) {
    let key = hashOf(identity).toString(36);
    while (this.byKey.has(key)) key += "_";
    this.byKey.set(key, this.list.length);
    return this.list.push({ name, object, kind, key, rank: 0 }) - 1;
  }

  /**
   * @param {string} key
   * @returns {number} -1 if there is none
   */
  find(key) {
    return this.byKey.has(key) ? Number(this.byKey.get(key)) : -1;
  }
}

/**
 * The call tree of all stacks. Node 0 is the root, its children are the threads' names, and the
 * nodes below `node` are those from `node + 1` up to `end[node]`.
 */
export class Nodes {
  /**
   * @param {Float64Array} climbs
   * @param {Float64Array} labels
   * @param {Written} written
   * @param {Functions} functions
   */
  constructor(climbs, labels, written, functions) {
    const count = (this.count = climbs.length + 1);
    const parent = (this.parent = new Uint32Array(count));
    const end = (this.end = new Uint32Array(count).fill(count));
    const func = (this.func = new Int32Array(count).fill(-1));
    const isInlined = (this.isInlined = new Uint8Array(count));
    const inlined = Uint8Array.from(written.functions, ([, , kind]) => Number(kind === "inlined"));
    for (let node = 1; node < count; node++) {
      let above = node - 1;
      for (let climb = climbs[node - 1]; climb > 0; climb--, above = parent[above])
        end[above] = node;
      parent[node] = above;
      func[node] = functions.numbers[labels[node - 1]];
      isInlined[node] = inlined[labels[node - 1]];
    }
  }
}

/** Stacks are numbered anew, in the order of the nodes at which they end. */
class Stacks {
  /**
   * @param {Float64Array} nodes
   * @param {Float64Array} labels
   * @param {Written} written
   * @param {number} nodeCount
   */
  constructor(nodes, labels, written, nodeCount) {
    const count = (this.count = nodes.length);
    /** By node: how many stacks end before it. */
    const first = (this.firstOfNode = new Uint32Array(nodeCount + 1));
    for (let stack = 0; stack < count; stack++) first[nodes[stack]]++;
    for (let node = 1; node <= nodeCount; node++) first[node] += first[node - 1];

    /** The new numbers, by those that were written. */
    this.numbers = new Uint32Array(count);
    this.node = new Uint32Array(count);
    this.labels = new Uint32Array(count);
    this.lasts = new Uint8Array(count);
    for (let stack = 0; stack < count; stack++) {
      const number = (this.numbers[stack] = --first[nodes[stack]]);
      this.node[number] = nodes[stack];
      this.labels[number] = labels[stack];
      this.lasts[number] = written.labels[labels[stack]].state ? 1 : 0;
    }
  }
}

export class Profile {
  /**
   * @param {Written} written
   * @param {Record<string, Float64Array>} columns
   * @param {Float64Array[]} hits by listing
   */
  constructor(written, columns, hits) {
    this.written = written;
    this.hits = hits;
    this.functions = new Functions(written);
    this.nodes = new Nodes(columns.nodeClimbs, columns.nodeFunctions, written, this.functions);
    this.stacks = new Stacks(columns.stackNodes, columns.stackLabels, written, this.nodes.count);
    /** By labels. */
    this.isOld = Uint8Array.from(written.labels, ({ input }) =>
      Number(written.differential && input === 0),
    );
    this.samples = {
      count: columns.sampleStacks.length,
      /** In nanoseconds since the first sample of its own recording. */
      time: addUpSteps(columns.sampleTimes),
      stack: new Uint32Array(columns.sampleStacks),
      period: columns.samplePeriods,
    };
    const { count, time, stack, period } = this.samples;
    const { numbers, lasts } = this.stacks;
    let last = 0;
    for (let sample = 0; sample < count; sample++) {
      stack[sample] = numbers[stack[sample]];
      last = Math.max(last, time[sample] + lasts[stack[sample]] * period[sample]);
    }
    this.duration = last;
  }
}

/** @param {Written} written */
export async function loadProfile(written) {
  const columns = Object.entries(written.columns).map(async ([key, text]) => [
    key,
    await unpack(text),
  ]);
  const hits = Promise.all(written.listings.map((listing) => unpack(listing.hits)));
  return new Profile(written, Object.fromEntries(await Promise.all(columns)), await hits);
}
