// The search field, what it has found, and the way from one match to the next.
import { byId, setValue } from "./dom.js";
import { percent, ratio } from "./figures.js";
import { choosing, zoomingTo } from "./model.js";
import { flag } from "./state.js";
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {import("./state.js").Change} Change */

/** The graph zooms in until a match has this much of its width. */
const LEAST_WIDTH_OF_A_MATCH = 0.03;

/** @param {Model} model @param {Frame} frame */
function zoomThatShows({ figures, zoom }, frame) {
  let widest = frame;
  while (
    widest !== zoom &&
    widest.parent &&
    figures.size(frame.total) >= LEAST_WIDTH_OF_A_MATCH * figures.size(widest.parent.total)
  )
    widest = widest.parent;
  return widest;
}

/** @param {Model} model @param {Change} change @param {number} direction 1 or -1 */
export function goToMatch(model, change, direction) {
  const { matches, frame } = model;
  if (!matches) return;
  const current = frame ? matches.found.indexOf(frame) : -1;
  const next = matches.at(Math.max(current + direction, 0)) || matches.at(0);
  if (next)
    change(
      { ...zoomingTo(model, zoomThatShows(model, next)), ...choosing(model, next) },
      "matches",
    );
}

/** @param {Model} model */
function matchedText({ matches, query, figures, tree, zoom, uprightZoom, range, chosenThreads }) {
  if (!matches) return query.problem;
  const found = matches.within(tree.root);
  if (found.isEmpty()) return "No match";
  const whole = range || chosenThreads.name ? "the selection" : "the whole profile";
  const share = figures.isDiff
    ? `${percent(figures.oldShare(found))} → ${percent(figures.share(found))}`
    : percent(figures.share(found));
  const top = zoom.parent || !tree.isInverted ? zoom : uprightZoom;
  if (!top.parent) return `${share} of ${whole}`;
  const part = percent(ratio(figures.size(matches.within(zoom)), figures.size(zoom.total)));
  // An inverted graph knows only the stacks within the upright one's zoom.
  return tree.isInverted && uprightZoom.parent
    ? `${part} of the zoomed frame`
    : `${share} of ${whole}, ${part} of the zoomed frame`;
}

/** @param {Model} model @param {Change} change */
export function showSearch(model, change) {
  const { state, query, matches } = model;
  /** @type {HTMLInputElement} */
  const field = byId("search");
  setValue(field, state.search);
  field.setAttribute("aria-invalid", String(Boolean(query.problem)));
  field.oninput = () => change({ search: field.value }, "search");
  field.onkeydown = (press) =>
    void (press.key === "Enter" && goToMatch(model, change, press.shiftKey ? -1 : 1));
  byId("regex").setAttribute("aria-pressed", String(Boolean(state.regex)));
  byId("regex").onclick = () => change({ regex: flag(!state.regex) });
  byId("next").hidden = !matches;
  byId("next").onclick = () => goToMatch(model, change, 1);
  byId("matched").textContent = matchedText(model);
  byId("matched").className = query.problem ? "grew" : "dim";
}
