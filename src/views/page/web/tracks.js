// A strip for each process and thread, the busiest first.
import { build, button, byId, rove, setValue } from "./dom.js";
import { counted, percent, ratio } from "./figures.js";
import { Memory } from "./model.js";
import { drawStrip } from "./strips.js";
import { ALL_FOUND } from "./threads.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./threads.js").Task} Task */

/**
 * @typedef {object} StripView
 * @property {import("./strips.js").Activity} activity
 * @property {import("./state.js").Span} span
 * @property {number} bins
 * @property {number} fullBin what one busy thread adds to a bin, if that is known
 */

const TRACKS_AT_A_TIME = 30;

/**
 * The shares are of all threads, within the chosen time.
 * @param {Model} model
 * @returns {(task: Task) => number}
 */
function taskShares({ profile, weights, measure }) {
  const byLabels = new Float64Array(profile.written.labels.length);
  profile.stacks.labels.forEach(
    (labels, stack) => (byLabels[labels] += measure.counts[labels] * weights.pairs[2 * stack]),
  );
  const whole = byLabels.reduce((sum, weight) => sum + weight, 0);
  return ({ labels }) =>
    ratio(
      labels.reduce((sum, each) => sum + byLabels[each], 0),
      whole,
    );
}

/**
 * A process with only one thread stands for that thread.
 * @param {Model} model
 */
function listTracks(model) {
  const shareOf = taskShares(model);
  /** @param {Task[]} tasks */
  const ranked = (tasks) =>
    tasks.map((task) => ({ task, share: shareOf(task) })).sort((a, b) => b.share - a.share);
  let found = 0;
  const tracks = ranked(model.threads.processes).flatMap((process) => {
    const threads = model.threads.found(process.task, model.state.threadSearch);
    found += threads.length;
    return threads.length
      ? [process, ...(process.task.threads.length > 1 ? ranked(threads) : [])]
      : [];
  });
  return { tracks, found };
}

export class Tracks {
  /** @param {import("./state.js").Change} change */
  constructor(change) {
    this.change = change;
    this.memory = new Memory();
    this.limit = TRACKS_AT_A_TIME;
    const search = byId("thread-search");
    search.oninput = () => change({ threadSearch: search.value, tracks: "1" }, "thread search");
  }

  /** @param {Model} model @param {StripView} view */
  show(model, view) {
    const { state, threads } = model;
    const { length } = threads.processes;
    byId("tracks-switch").textContent =
      counted(threads.count, "thread") + (length > 1 ? ` in ${length} processes` : "");
    byId("tracks-switch").setAttribute("aria-expanded", String(Boolean(state.tracks)));
    byId("tracks").hidden = byId("thread-tools").hidden = !state.tracks;
    setValue(byId("thread-search"), state.threadSearch);
    if (!state.tracks) return;
    this.memory.step(
      "tracks",
      [view, model.weights, model.measure, state.threadSearch, state.threads, this.limit],
      () => {
        const { tracks, found } = listTracks(model);
        const choose = () => this.change({ threads: ALL_FOUND + state.threadSearch });
        byId("threads-found").replaceChildren(
          !state.threadSearch
            ? ""
            : found
              ? button("found", `Choose ${found} found`, choose)
              : "none found",
        );
        this.draw(model, view, tracks.slice(0, this.limit));
        if (tracks.length <= this.limit) return;
        byId("tracks").append(
          button("more tracks", `Show more (${tracks.length - this.limit} left)`, () => {
            this.limit *= 2;
            this.show(model, view);
          }),
        );
      },
    );
  }

  /** @param {Model} model @param {StripView} view @param {{task: Task, share: number}[]} tracks */
  draw({ state }, view, tracks) {
    const canvases = tracks.map(() => document.createElement("canvas"));
    const names = tracks.map(({ task, share }) => {
      const isChosen = task.key === state.threads;
      const label = build(
        "span.label",
        build("span.cut", task.name),
        build("span.dim", task.id),
        build("span.number", percent(share)),
      );
      return button(
        `task ${task.key}`,
        label,
        () => this.change({ threads: isChosen ? "" : task.key }),
        isChosen,
      );
    });
    rove(
      names,
      tracks.findIndex(({ task }) => task.key === state.threads),
    );
    const { scrollTop } = byId("tracks");
    byId("tracks").replaceChildren(
      ...tracks.map(({ task }, at) =>
        build(
          `div.track.${task.threads.length ? "process" : "thread"}`,
          names[at],
          build("div.strip", canvases[at], build("div.shade")),
        ),
      ),
    );
    byId("tracks").scrollTop = scrollTop;

    /** @type {Map<Task, import("./strips.js").Strip>} */
    const strips = this.memory.step("strips", [view], () => new Map());
    for (const isProcess of [true, false]) {
      const tasks = tracks
        .map(({ task }) => task)
        .filter((task) => !strips.has(task) && task.threads.length > 0 === isProcess);
      view.activity
        .count(
          tasks.map(({ labels }) => labels),
          view.span,
          view.bins,
        )
        .forEach((strip, at) => strips.set(tasks[at], strip));
    }
    tracks.forEach(({ task }, at) => {
      const strip = strips.get(task);
      if (strip) drawStrip(canvases[at], strip, view.fullBin);
    });
  }
}
