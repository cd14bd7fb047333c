// The page's program. Data flows one way:
//
//     a click or a key -> the state, in the URL (state.js) -> the model (model.js) -> every view
//
// No control holds a value of its own, so none can disagree with the graph after Back or a reload.
//
// The modules that count know nothing of the document. profile.js holds the samples and the call
// tree. selection.js adds up those of the chosen measure, time and threads, and shape.js says which
// frames are hidden. From those two, frames.js makes the graph's tree, totals.js the tables, and
// search.js the matches. Each step is a pass over a few typed arrays.
//
// The views are toolbar.js, searchbar.js, timeline.js with tracks.js, graph.js, table.js,
// details.js with code.js, and trust.js.
import { DARK_SCHEME } from "./colors.js";
import { copyName, functionActions, showDetails } from "./details.js";
import { byId, keepingFocus } from "./dom.js";
import { Graph } from "./graph.js";
import { Memory, derive } from "./model.js";
import { loadProfile } from "./profile.js";
import { goToMatch, showSearch } from "./searchbar.js";
import { Navigation, flag } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { inverting, showToolbar } from "./toolbar.js";
import { showTrust } from "./trust.js";

class App {
  /** @param {import("./profile.js").Profile} profile */
  constructor(profile) {
    this.memory = new Memory();
    const navigation = new Navigation((state) => this.show(derive(profile, state, this.memory)));
    /** @type {import("./state.js").Change} */
    this.change = (changes, gesture) => navigation.change(changes, gesture);
    this.model = derive(profile, navigation.state, this.memory);
    this.timeline = new Timeline(this.model, this.change);
    this.graph = new Graph(this.model, this.change);
    this.table = new Table(this.change);

    document.title = byId("title").textContent = profile.written.title;
    showTrust(profile.written.diagnoses);
    byId("help").onclick = () => byId("help-dialog").showModal();
    document.onkeydown = (press) => this.followKey(press);
    DARK_SCHEME.onchange = () => this.show(this.model);
  }

  /** @param {import("./model.js").Model} model */
  show(model) {
    this.model = model;
    keepingFocus(() => {
      showToolbar(model, this.change);
      showSearch(model, this.change);
      this.memory.step("details", [model.figures, model.chosen, model.frame, model.state.tab], () =>
        showDetails(model, this.change),
      );
      this.timeline.show(model);
      this.table.show(model);
      this.graph.show(model);
    });
  }

  /** @returns {Record<string, () => void>} by key */
  shortcuts() {
    const { model, change } = this;
    const { state } = model;
    return {
      "/": () => byId("search").select(),
      "?": () => byId("help").click(),
      g: () => byId("graph").focus(),
      t: () => change({ tracks: flag(!state.tracks) }),
      i: () => change(inverting(state)),
      l: () => change({ folded: flag(!state.folded) }),
      n: () => goToMatch(model, change, 1),
      N: () => goToMatch(model, change, -1),
      c: copyName,
      Escape: () =>
        change(
          state.inverted && state.invertedZoom
            ? { invertedZoom: "" }
            : { zoom: "", invertedZoom: "" },
        ),
      ...Object.fromEntries(
        functionActions(model).map(({ key, changes }) => [key, () => change(changes)]),
      ),
    };
  }

  /** @param {KeyboardEvent} press */
  followKey(press) {
    if (press.ctrlKey || press.metaKey || press.altKey || document.querySelector("dialog[open]"))
      return;
    const leaveField = press.key === "Escape" && (() => byId("graph").focus());
    const act = press.target instanceof HTMLInputElement ? leaveField : this.shortcuts()[press.key];
    if (!act) return;
    press.preventDefault();
    act();
  }
}

loadProfile(JSON.parse(byId("profile").textContent))
  .then((profile) => {
    byId("page").hidden = false;
    const app = new App(profile);
    app.show(app.model);
    byId("loading").remove();
  })
  .catch((error) => {
    byId("loading").textContent = `The profile cannot be shown: ${error}`;
  });
