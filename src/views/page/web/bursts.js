// Finds the samples that are unusual for their moment, so that a spike shows even on a CPU that is
// always busy. Stacks fall into classes, by their deepest node that has a noticeable total. A class
// bursts in a slice of time that has many times its usual number of samples.

const LEAST_SHARE_OF_A_CLASS = 0.004;
const MOST_SLICES = 200;
const FEWEST_SAMPLES_IN_A_SLICE = 16;
const BURST_FACTOR = 5;
/** So that chance alone makes no burst of a rare class. */
const BURST_MARGIN = 4;

/**
 * @param {import("./profile.js").Nodes} nodes
 * @param {Float64Array} totals by node; at first only its own samples
 * @returns {{classOf: Uint32Array, heads: number[]}} each node's class, and each class's top node
 */
function classify({ count, parent }, totals) {
  for (let node = count - 1; node > 0; node--) totals[parent[node]] += totals[node];
  const classOf = new Uint32Array(count);
  const heads = [0];
  for (let node = 1; node < count; node++) {
    const isNoticeable =
      totals[node] > totals[0] * LEAST_SHARE_OF_A_CLASS && totals[node] < totals[parent[node]];
    classOf[node] = isNoticeable ? heads.push(node) - 1 : classOf[parent[node]];
  }
  return { classOf, heads };
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {Uint32Array} counts by stack: whether its samples are looked at
 * @returns {Uint32Array} by sample: the top node of its class if that bursts, and else 0
 */
export function findBursts({ nodes, stacks, samples, duration }, counts) {
  const { count, stack, time } = samples;
  const totals = new Float64Array(nodes.count);
  for (let sample = 0; sample < count; sample++)
    if (counts[stack[sample]]) totals[stacks.node[stack[sample]]]++;
  const { classOf, heads } = classify(nodes, totals);
  const slices = Math.min(Math.ceil(totals[0] / FEWEST_SAMPLES_IN_A_SLICE), MOST_SLICES);

  const cellOf = new Uint32Array(count);
  const cells = new Uint32Array(heads.length * slices);
  const byClass = new Float64Array(heads.length);
  const bySlice = new Float64Array(slices);
  for (let sample = 0; sample < count; sample++) {
    if (!counts[stack[sample]]) continue;
    const kind = classOf[stacks.node[stack[sample]]];
    const slice = Math.floor((time[sample] / (duration + 1)) * slices);
    cells[(cellOf[sample] = kind * slices + slice)]++;
    byClass[kind]++;
    bySlice[slice]++;
  }
  for (let cell = 0; cell < cells.length; cell++) {
    const kind = Math.floor(cell / slices);
    const usual = (byClass[kind] * bySlice[cell % slices]) / totals[0];
    cells[cell] = cells[cell] > BURST_FACTOR * usual + BURST_MARGIN ? heads[kind] : 0;
  }
  for (let sample = 0; sample < count; sample++) cellOf[sample] = cells[cellOf[sample]];
  return cellOf;
}
