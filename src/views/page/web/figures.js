// Turns tallies into shares, amounts and changes, and those into words.
/** @typedef {import("./selection.js").Tally} Tally */

/** @param {number} part @param {number} whole */
export const ratio = (part, whole) => (whole ? part / whole : 0);

/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

const GROUPED = new Intl.NumberFormat("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${GROUPED.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value @param {string[]} units each a thousand times the one before */
function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return value.toFixed(!unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2) + units[unit];
}

/** @param {number} nanoseconds */
export const duration = (nanoseconds) =>
  nanoseconds ? scaled(nanoseconds, [" ns", " µs", " ms", " s"]) : "0 s";

export class Figures {
  /**
   * @param {import("./profile.js").Written} written
   * @param {import("./measures.js").Measure} measure
   * @param {Tally} whole
   * @param {string} form
   * @param {string} side
   */
  constructor(written, measure, whole, form, side) {
    this.isDiff = written.differential;
    this.deviations = written.noiseDeviations;
    this.dispersions = measure.dispersions;
    this.unit = measure.unit;
    this.whole = whole;
    this.isAbsolute = form ? form === "absolute" : written.absolute;
    this.side = !this.isDiff ? "new" : ["old", "new"].includes(side) ? side : "both";
  }

  /** @param {number} weight */
  amount(weight) {
    return this.unit === "time" ? duration(weight) : scaled(weight, ["", " k", " M", " G", " T"]);
  }

  /** @param {Tally} tally */
  share(tally) {
    return ratio(tally.weight, this.whole.weight);
  }

  /** @param {Tally} tally */
  oldShare(tally) {
    return ratio(tally.oldWeight, this.whole.oldWeight);
  }

  /**
   * What a frame's width is in proportion to.
   * @param {Tally} tally
   */
  size(tally) {
    if (this.side !== "both") return this.side === "old" ? tally.oldWeight : tally.weight;
    return this.isAbsolute
      ? tally.weight + tally.oldWeight
      : this.share(tally) + this.oldShare(tally);
  }

  /**
   * As a fraction of the whole: of the larger one, if the comparison is absolute.
   * @param {Tally} tally
   */
  change(tally) {
    if (!this.isAbsolute) return this.share(tally) - this.oldShare(tally);
    return ratio(tally.weight - tally.oldWeight, Math.max(this.whole.weight, this.whole.oldWeight));
  }

  /**
   * Samples are taken to arrive independently, as in diff.c.
   * @param {Tally} tally
   */
  isNoise(tally) {
    const { samples, oldSamples } = this.whole;
    if (this.isAbsolute) {
      const [oldDispersion = 0, dispersion = 0] = this.dispersions;
      const variance = tally.weight * dispersion + tally.oldWeight * oldDispersion;
      return Math.abs(tally.weight - tally.oldWeight) <= this.deviations * Math.sqrt(variance);
    }
    const pooled = ratio(
      this.share(tally) * samples + this.oldShare(tally) * oldSamples,
      samples + oldSamples,
    );
    const variance =
      Math.max(pooled * (1 - pooled), 0) * (ratio(1, samples) + ratio(1, oldSamples));
    return Math.abs(this.change(tally)) <= this.deviations * Math.sqrt(variance);
  }

  /**
   * @param {Tally} tally
   * @returns {"appeared" | "disappeared" | ""}
   */
  fate(tally) {
    if (!this.isDiff || !tally.samples === !tally.oldSamples) return "";
    return tally.samples ? "appeared" : "disappeared";
  }

  /** @param {Tally} tally */
  changeText(tally) {
    const change = this.change(tally);
    const size = this.isAbsolute
      ? this.amount(Math.abs(tally.weight - tally.oldWeight))
      : percent(Math.abs(change));
    return `${change < 0 ? "−" : "+"}${size}`;
  }

  /**
   * The figure that stands for a tally in a table.
   * @param {Tally} tally
   */
  brief(tally) {
    if (!this.isDiff) return percent(this.share(tally));
    return `${this.isNoise(tally) ? "~ " : ""}${this.changeText(tally)}`;
  }

  /**
   * What such figures are ordered by. Real changes come before noise.
   * @param {Tally} tally
   */
  importance(tally) {
    return this.isDiff
      ? Math.abs(this.change(tally)) - Number(this.isNoise(tally))
      : this.share(tally);
  }

  /** @param {number} weight @param {number} samples */
  extent(weight, samples) {
    const amount = this.amount(weight) + (this.unit === "events" ? " events" : "");
    return [...(this.unit === "samples" ? [] : [amount]), counted(samples, "sample")].join(" · ");
  }

  /**
   * All that there is to say, in lines.
   * @param {Tally} tally
   */
  describe(tally) {
    const now = `${percent(this.share(tally))} · ${this.extent(tally.weight, tally.samples)}`;
    if (!this.isDiff) return [now];
    const remarks = [
      this.changeText(tally),
      this.fate(tally),
      this.isNoise(tally) && "within sampling noise",
    ];
    return [
      `old: ${percent(this.oldShare(tally))} · ${this.extent(tally.oldWeight, tally.oldSamples)}`,
      `new: ${now}`,
      `change: ${remarks.filter(Boolean).join(", ")}`,
    ];
  }
}
