// The strip of the whole recording, its axis, and the choice of a range of time.
import { DARK_SCHEME } from "./colors.js";
import { build, byId, clamp, hideTip, setValue, showTip } from "./dom.js";
import { duration } from "./figures.js";
import { Memory } from "./model.js";
import { flag, parseSpan, secondsText, spanText } from "./state.js";
import { Activity, drawStrip } from "./strips.js";
import { Tracks } from "./tracks.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./state.js").Span} Span */

const PIXELS_PER_TICK = 90;
const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;

/** @param {number} least @param {number[]} digits */
function roundStep(least, digits) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * (digits.find((digit) => digit * power >= least) || 10);
}

export class Timeline {
  /** @param {Model} model @param {import("./state.js").Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
    this.memory = new Memory();
    this.tracks = new Tracks(change);
    this.span = { from: 0, to: 0 };
    /** @type {Map<EventTarget | null, import("./strips.js").Strip>} by canvas */
    this.strips = new Map();
    /** @type {number | null} where a drag began */
    this.anchor = null;

    const time = byId("time");
    time.classList.toggle("timeless", !model.profile.duration);
    time.onpointerdown = this.beginDrag.bind(this);
    time.onpointermove = this.follow.bind(this);
    time.onpointerup = this.endDrag.bind(this);
    time.onpointercancel = () => this.cancelDrag();
    time.onpointerleave = hideTip;
    byId("overview").onkeydown = this.followKey.bind(this);
    byId("from").onchange = byId("to").onchange = () => this.takeTypedRange();
    byId("magnify").onclick = () =>
      change({ window: this.canMagnify() ? this.model.state.range : "" });
    byId("tracks-switch").onclick = () => change({ tracks: flag(!this.model.state.tracks) });
    new ResizeObserver(() => this.show(this.model)).observe(byId("axis"));
  }

  /** @param {Model} model */
  show(model) {
    const { profile, state, measure, range } = (this.model = model);
    const span = (this.span = parseSpan(state.window) || { from: 0, to: profile.duration });
    // Whichever clock is counted, the strips show both running and waiting.
    const shown = (measure.isClock && model.measures.find(({ key }) => key === "wall")) || measure;
    const activity = this.memory.step("activity", [shown], () => new Activity(profile, shown));
    const width = byId("axis").clientWidth;
    const view = this.memory.step(
      "view",
      [activity, state.window, width, DARK_SCHEME.matches],
      () => {
        const bins = activity.binsFor(span, width) || 1;
        return {
          activity,
          span,
          bins,
          fullBin: shown.unit === "time" ? (span.to - span.from) / bins : 0,
        };
      },
    );
    this.memory.step("overview", [view, model.chosenThreads], () => this.drawOverview(view));
    this.tracks.show(model, view);
    this.shade(range);
    setValue(byId("from"), range ? secondsText(range.from) : "");
    setValue(byId("to"), range ? secondsText(range.to) : "");
    byId("to").placeholder = (profile.duration / 1e9).toFixed(3);
    byId("magnify").hidden = !range && !state.window;
    byId("magnify").textContent = this.canMagnify() ? "Magnify" : "Show all time";
  }

  canMagnify() {
    return this.model.range && this.model.state.range !== this.model.state.window;
  }

  /** @param {import("./tracks.js").StripView} view */
  drawOverview({ activity, span, bins, fullBin }) {
    const { profile, chosenThreads } = this.model;
    const chosen = [...chosenThreads.marks.keys()].filter((labels) => chosenThreads.marks[labels]);
    const sides = profile.written.differential ? [1, 0] : [0];
    const strips = activity.count(
      sides.map((old) => chosen.filter((labels) => profile.isOld[labels] === old)),
      span,
      bins,
    );
    const canvases = strips.map(() => document.createElement("canvas"));
    const peak =
      sides.length > 1 ? Math.max(...strips.map(({ running }) => Math.max(...running))) : 0;
    byId("overview").replaceChildren(...canvases, build("div.shade"));
    byId("sides").hidden = sides.length < 2;
    byId("waiting-legend").hidden = !activity.waits.some(Boolean);
    byId("unusual-legend").hidden = !strips.some(({ unusual }) => unusual.some(Boolean));
    this.strips = new Map(canvases.map((canvas, at) => [canvas, strips[at]]));
    canvases.forEach((canvas, at) => drawStrip(canvas, strips[at], fullBin, peak));

    const length = span.to - span.from;
    const step = roundStep((length * PIXELS_PER_TICK) / (byId("axis").clientWidth || 1), [1, 2, 5]);
    byId("axis").replaceChildren();
    for (let time = Math.ceil(span.from / step) * step; time < span.to - step / 2; time += step) {
      const tick = byId("axis").appendChild(build("span", `${secondsText(time)} s`));
      tick.style.left = `${(100 * (time - span.from)) / length}%`;
    }
  }

  /** @param {Span | null} range */
  shade(range) {
    const { from, to } = this.span;
    /** @param {number} time */
    const place = (time) => `${clamp((100 * (time - from)) / (to - from), 0, 100)}%`;
    byId("time").classList.toggle("ranged", range !== null);
    byId("time").style.setProperty("--from", place(range ? range.from : from));
    byId("time").style.setProperty("--to", place(range ? range.to : to));
  }

  /**
   * Rounded to a little less than a pixel, so that the URL has no needless digits.
   * @param {number} clientX
   */
  timeAt(clientX) {
    const { left, width } = byId("axis").getBoundingClientRect();
    const { from, to } = this.span;
    const step = roundStep((to - from) / width / 10, [1]);
    const time = from + clamp((clientX - left) / width, 0, 1) * (to - from);
    return Math[time === to ? "ceil" : "round"](time / step) * step;
  }

  /** @param {number} clientX */
  dragged(clientX) {
    if (this.anchor === null || Math.abs(clientX - this.anchor) < SHORTEST_DRAG) return null;
    const [from, to] = [this.timeAt(this.anchor), this.timeAt(clientX)].sort((a, b) => a - b);
    return { from, to };
  }

  /** @param {PointerEvent} pointer */
  beginDrag(pointer) {
    if (pointer.button || !(pointer.target instanceof HTMLCanvasElement)) return;
    this.anchor = pointer.clientX;
    pointer.target.setPointerCapture(pointer.pointerId);
  }

  /** @param {PointerEvent} pointer */
  follow(pointer) {
    const range = this.dragged(pointer.clientX);
    const strip = this.strips.get(pointer.target);
    if (range) {
      this.shade(range);
      showTip(pointer, duration(range.to - range.from), [
        `${secondsText(range.from)} to ${secondsText(range.to)} s`,
      ]);
    } else if (strip) {
      const { nodes, functions } = this.model.profile;
      const time = this.timeAt(pointer.clientX);
      const burst =
        strip.burst[
          Math.floor(
            (strip.burst.length * (time - this.span.from)) / (this.span.to - this.span.from),
          )
        ];
      const remark = burst
        ? [`unusually much in ${functions.list[nodes.func[burst]].name.slice(0, 120)}`]
        : [];
      showTip(pointer, `${secondsText(time)} s`, [...remark, "drag to choose a range"]);
    } else {
      hideTip();
    }
  }

  /** @param {PointerEvent} pointer a mere click chooses all time again */
  endDrag(pointer) {
    if (this.anchor === null) return;
    const range = this.dragged(pointer.clientX);
    this.cancelDrag();
    this.change({ range: range ? spanText(range) : "" });
  }

  cancelDrag() {
    this.anchor = null;
    this.shade(this.model.range);
    hideTip();
  }

  takeTypedRange() {
    const [from, to] = [byId("from").value, byId("to").value];
    const whole = secondsText(this.model.profile.duration);
    const range = parseSpan(`${from || 0}-${to || whole}`) || parseSpan(`${from}-${whole}`);
    this.change({ range: range && (from || to) ? spanText(range) : "" });
    this.show(this.model); // what made no range gives way to the one that holds
  }

  /** @param {KeyboardEvent} press the arrows move the range, and with Shift only its end */
  followKey(press) {
    const direction = Number(press.key === "ArrowRight") - Number(press.key === "ArrowLeft");
    if (!direction || press.altKey) return;
    const step = roundStep((this.span.to - this.span.from) / KEY_STEPS, [1, 2, 5]);
    const { from, to } = this.model.range || { from: this.span.from - step, to: this.span.from };
    const start =
      press.shiftKey && from >= 0 ? from : clamp(from + direction * step, 0, this.span.to);
    const end = press.shiftKey ? Math.max(to + direction * step, start + step) : start + to - from;
    this.change({ range: spanText({ from: start, to: end }) }, "range keys");
    press.preventDefault();
  }
}
