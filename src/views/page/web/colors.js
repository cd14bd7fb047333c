// The colours of what is drawn on a canvas: pale under dark text, or deep under light text.

export const DARK_SCHEME = matchMedia("(prefers-color-scheme: dark)");

/** @type {Record<string, number[]>} hue and saturation */
export const KIND_HUES = {
  user: [27, 85],
  inlined: [44, 70],
  kernel: [205, 60],
  jit: [145, 42],
  unknown: [30, 8],
  thread: [235, 14],
};

/** A frame is fully red or blue when it has changed by this much of the whole. */
const FULL_CHANGE = 0.05;

export class Palette {
  constructor() {
    const isDark = (this.isDark = DARK_SCHEME.matches);
    this.text = isDark ? "#f4f4f6" : "#1b1b20";
    this.quiet = this.tone(235, 10, -6);
    this.match = isDark ? "hsl(300, 48%, 42%)" : "hsl(300, 75%, 79%)";
    this.marker = isDark ? "hsl(300, 80%, 70%)" : "hsl(300, 70%, 45%)";
    this.running = isDark ? "hsl(215, 35%, 52%)" : "hsl(215, 42%, 66%)";
    this.waiting = isDark ? "hsl(215, 14%, 24%)" : "hsl(215, 25%, 90%)";
    this.unusual = "hsl(24, 85%, 63%)";
  }

  /** @param {number} hue @param {number} saturation @param {number} strength */
  tone(hue, saturation, strength) {
    return this.isDark
      ? `hsl(${hue}, ${0.62 * saturation}%, ${28 + 0.7 * strength}%)`
      : `hsl(${hue}, ${saturation}%, ${83 - strength}%)`;
  }

  /** @param {string} kind @param {number} seed so that neighbours differ a little */
  ofKind(kind, seed) {
    const [hue, saturation] = KIND_HUES[kind] || KIND_HUES.thread;
    return this.tone(hue + ((seed * 5) % 9) - 4, saturation, (seed * 3) % 7);
  }

  /** @param {number} change */
  ofChange(change) {
    const strength = Math.sqrt(Math.min(Math.abs(change) / FULL_CHANGE, 1));
    return this.tone(change > 0 ? 4 : 212, 80, 16 * strength - 5);
  }
}
