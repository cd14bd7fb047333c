// All that the reader has chosen. It lives in the URL, and the page is drawn from it alone.

/** Every field is text, and empty by default. A switch is on if it is not empty. */
const BLANK = {
  measure: "", // see measures.js
  range: "", // the chosen time, as in parseSpan()
  window: "", // the time that the strips show
  threads: "", // see threads.js
  threadSearch: "",
  tracks: "", // the list of threads is open
  graphOnly: "", // the table and the details are closed
  focus: "", // a function's key
  hidden: "", // keys, with dots between them
  hiddenObjects: "", // the same, with one function for each object
  folded: "", // inlined frames count as the function that holds them
  inverted: "",
  zoom: "", // a frame's key; an inverted graph shows only the stacks that pass through it
  invertedZoom: "",
  frame: "", // the chosen frame
  chosen: "", // the chosen function
  search: "",
  regex: "",
  sort: "", // a column of the table, with a minus sign for the reverse order
  tab: "", // of the chosen function's details
  form: "", // of a diff: "share" or "absolute"
  side: "", // whose widths a diff has: "old" or "new"; by default those of both
};

/** @typedef {typeof BLANK} State */

/**
 * Changes the state. Consecutive changes of one `gesture`, such as typing, are one step for Back.
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Change
 */

/** @returns {State} */
function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const fields = Object.keys(BLANK).map((key) => [key, given.get(key) || ""]);
  return /** @type {State} */ (Object.fromEntries(fields));
}

/** @param {State} state */
const fragmentOf = (state) =>
  `#${new URLSearchParams(Object.entries(state).filter(([, text]) => text))}`;

export class Navigation {
  /** @param {(state: State) => void} show */
  constructor(show) {
    this.show = show;
    this.state = readState();
    this.gesture = "";
    addEventListener("popstate", () => {
      this.gesture = "";
      show((this.state = readState()));
    });
  }

  /** @param {Partial<State>} changes */
  change(changes, gesture = "") {
    const state = { ...this.state, ...changes };
    if (fragmentOf(state) === fragmentOf(this.state)) return;
    const continues = gesture && gesture === this.gesture;
    this.gesture = gesture;
    this.show((this.state = state));
    history[continues ? "replaceState" : "pushState"](null, "", fragmentOf(state));
  }
}

/** @param {unknown} isOn */
export const flag = (isOn) => (isOn ? "1" : "");

/** @param {string} list */
export const keysIn = (list) => list.split(".").filter(Boolean);

/** @typedef {{from: number, to: number}} Span in nanoseconds, with both ends */

/**
 * @param {string} text two times in seconds, such as "1.5-2"
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const [from, to] = text.split("-").map((seconds) => Math.round(parseFloat(seconds) * 1e9));
  return from <= to && isFinite(to) ? { from, to } : null;
}

/** @param {number} nanoseconds */
export const secondsText = (nanoseconds) => (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");

/** @param {Span} span */
export const spanText = ({ from, to }) => `${secondsText(from)}-${secondsText(to)}`;
