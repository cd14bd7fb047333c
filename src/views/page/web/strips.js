// Counts and draws when some threads ran and waited.
import { findBursts } from "./bursts.js";
import { Palette } from "./colors.js";
import { clamp, clearedPen } from "./dom.js";
import { isWait } from "./measures.js";

/** Fewer would make the bars flicker with the beat of the sampling. */
const FEWEST_SAMPLES_IN_A_BIN = 6;
const FEWEST_BINS = 24;
const PIXELS_PER_BIN = 3;

/**
 * By bin. `unusual` is a part of `running`, and `burst` is the node of one burst in it.
 * @typedef {{running: Float64Array, waiting: Float64Array, unusual: Float64Array, burst: Uint32Array}} Strip
 */

/** What all the strips of one measure share. */
export class Activity {
  /** @param {import("./profile.js").Profile} profile @param {import("./measures.js").Measure} measure */
  constructor(profile, measure) {
    this.profile = profile;
    this.unit = measure.unit;
    this.scales = measure.scales();
    this.waits = Uint8Array.from({ length: measure.isClock ? profile.stacks.count : 0 },
      (_, stack) => Number(isWait(profile, stack)));
    this.bursts = findBursts(profile, this.scales.map((scale, stack) => (this.isWait(stack) ? 0 : scale)));
  }

  /** @param {number} stack */
  isWait(stack) {
    return this.waits.length > 0 && this.waits[stack] > 0;
  }

  /** @param {import("./state.js").Span} span @param {number} width */
  binsFor({ from, to }, width) {
    const samples = (this.profile.samples.count * (to - from)) / this.profile.duration;
    return Math.floor(clamp(samples / FEWEST_SAMPLES_IN_A_BIN, FEWEST_BINS, width / PIXELS_PER_BIN));
  }

  /**
   * Counts several strips in one pass.
   * @param {number[][]} groups the labels of each strip; none is in two
   * @param {import("./state.js").Span} span
   * @param {number} bins
   * @returns {Strip[]}
   */
  count(groups, { from, to }, bins) {
    const { samples, stacks, written } = this.profile;
    const { scales, bursts } = this;
    const bySamples = this.unit === "samples";
    const stripOf = new Int32Array(written.labels.length).fill(-1);
    const strips = groups.map((labels, strip) => {
      labels.forEach((each) => (stripOf[each] = strip));
      const column = () => new Float64Array(bins);
      return { running: column(), waiting: column(), unusual: column(), burst: new Uint32Array(bins) };
    });
    const length = (to - from + 1) / bins;
    for (let sample = 0; groups.length && sample < samples.count; sample++) {
      const stack = samples.stack[sample];
      const place = stripOf[stacks.labels[stack]];
      const end = samples.time[sample] - from;
      if (place < 0 || end < 0 || !scales[stack]) continue;
      const strip = strips[place];
      const weight = bySamples ? 1 : samples.period[sample] * scales[stack];
      const bin = Math.floor(end / length);
      if (this.isWait(stack)) {
        spreadWait(strip.waiting, length, Math.max(end - weight, 0), end);
      } else if (bin < bins) {
        strip.running[bin] += weight;
        if (!bursts[sample]) continue;
        strip.unusual[bin] += weight;
        strip.burst[bin] = bursts[sample];
      }
    }
    return strips;
  }
}

/** @param {Float64Array} bins @param {number} length of one @param {number} start @param {number} end */
function spreadWait(bins, length, start, end) {
  for (let bin = Math.floor(start / length); bin < bins.length && bin * length < end; bin++) {
    bins[bin] += Math.min(end, (bin + 1) * length) - Math.max(start, bin * length);
  }
}

/**
 * Running rises from below, and waiting hangs from above. Each has its own scale, so that many idle
 * threads do not flatten a busy one.
 * @param {HTMLCanvasElement} canvas
 * @param {Strip} strip
 * @param {number} leastPeak the weight of a bin that is full
 */
export function drawStrip(canvas, { running, waiting, unusual }, leastPeak) {
  const { clientWidth, clientHeight } = canvas;
  const pen = clearedPen(canvas, clientWidth, clientHeight);
  const palette = new Palette();
  const runningPeak = Math.max(leastPeak, ...running);
  const busiest = Math.max(leastPeak, ...waiting.map((weight, bin) => weight + running[bin]));
  /** @param {number} bin */
  const edge = (bin) => Math.round((bin * clientWidth) / running.length);
  /** @param {Float64Array} bins @param {number} peak @param {string} color @param {boolean} hangs */
  const bars = (bins, peak, color, hangs) => {
    pen.fillStyle = color;
    bins.forEach((weight, bin) => {
      const height = weight && Math.max((weight / peak) * clientHeight, 1);
      pen.fillRect(edge(bin), hangs ? 0 : clientHeight - height, edge(bin + 1) - edge(bin), height);
    });
  };
  bars(waiting, busiest, palette.waiting, true);
  bars(running, runningPeak, palette.running, false);
  bars(unusual, runningPeak, palette.unusual, false);
}
