// Counts and draws when some threads ran and waited.
import { findBursts } from "./bursts.js";
import { Palette } from "./colors.js";
import { clamp, clearedPen } from "./dom.js";

/** Fewer would make the bars flicker with the beat of the sampling. */
const FEWEST_SAMPLES_IN_A_BIN = 6;
const FEWEST_BINS = 24;
const PIXELS_PER_BIN = 3;

/**
 * By bin. `unusual` is a part of `running`, and `burst` is the node of one burst in it.
 * @typedef {{running: Float64Array, waiting: Float64Array, unusual: Float64Array, burst:
 *   Uint32Array,
 *   threads: number}} Strip
 */

/** What all the strips of one measure share. */
export class Activity {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./measures.js").Measure} measure
   */
  constructor(profile, measure) {
    this.profile = profile;
    this.unit = measure.unit;
    const counts = (this.counts = measure.counts);
    /** By labels. */
    const waits = (this.waits = counts.map(
      (mark, labels) => mark & Number(profile.written.labels[labels].state === "waiting"),
    ));
    this.bursts = findBursts(
      profile,
      profile.stacks.labels.map((labels) => counts[labels] - waits[labels]),
    );
  }

  /** @param {import("./state.js").Span} span @param {number} width */
  binsFor({ from, to }, width) {
    const samples = (this.profile.samples.count * (to - from)) / this.profile.duration;
    return Math.floor(
      clamp(samples / FEWEST_SAMPLES_IN_A_BIN, FEWEST_BINS, width / PIXELS_PER_BIN),
    );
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
    const { bursts, waits, unit } = this;
    const stripOf = new Int32Array(written.labels.length).fill(-1);
    const strips = groups.map((labels, strip) => {
      for (const each of labels) if (this.counts[each]) stripOf[each] = strip;
      const column = () => new Float64Array(bins);
      const threads = new Set(labels.map((each) => written.labels[each].tid)).size;
      return {
        running: column(),
        waiting: column(),
        unusual: column(),
        burst: new Uint32Array(bins),
        threads,
      };
    });
    const length = (to - from + 1) / bins;
    const [isTime, bySamples] = [unit === "time", unit === "samples"];
    for (let sample = 0; groups.length && sample < samples.count; sample++) {
      const labels = stacks.labels[samples.stack[sample]];
      if (stripOf[labels] < 0) continue;
      const strip = strips[stripOf[labels]];
      const weight = bySamples ? 1 : samples.period[sample];
      const start = samples.time[sample] - from;
      // A time is spread over the bins that it covers, and any other weight falls into one.
      const end = start + (isTime ? weight : 1);
      for (
        let bin = Math.max(Math.floor(start / length), 0);
        bin < bins && bin * length < end;
        bin++
      ) {
        const part =
          (weight * (Math.min(end, (bin + 1) * length) - Math.max(start, bin * length))) /
          (end - start || 1);
        (waits[labels] ? strip.waiting : strip.running)[bin] += part;
        if (!bursts[sample]) continue;
        strip.unusual[bin] += part;
        strip.burst[bin] = bursts[sample];
      }
    }
    return strips;
  }
}

/**
 * Running rises from below, and waiting hangs from above. Each has its own scale, so that many idle
 * threads do not flatten a busy one.
 * @param {HTMLCanvasElement} canvas
 * @param {Strip} strip
 * @param {number} fullBin what one busy thread adds to a bin, or 0 if that is not known
 * @param {number} leastPeak to share a scale with another strip
 */
export function drawStrip(canvas, { running, waiting, unusual, threads }, fullBin, leastPeak = 0) {
  const { clientWidth, clientHeight } = canvas;
  const pen = clearedPen(canvas, clientWidth, clientHeight);
  const palette = new Palette();
  /** @param {Float64Array} bins sampling can put more time into one than its threads had */
  const peakOf = (bins) =>
    Math.max(leastPeak, clamp(Math.max(...bins), fullBin, fullBin * threads || Infinity));
  const runningPeak = peakOf(running);
  const busiest = peakOf(waiting.map((weight, bin) => weight + running[bin]));
  /** @param {number} bin */
  const edge = (bin) => Math.round((bin * clientWidth) / running.length);
  /**
   * @param {Float64Array} bins
   * @param {number} peak
   * @param {string} color
   * @param {boolean} hangs
   */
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
