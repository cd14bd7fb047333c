// Which nodes appear as frames, after focusing, hiding and folding.
import { keysIn } from "./state.js";

export class Shape {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {string} focusKey
   * @param {string} hiddenKeys
   * @param {string} objectKeys
   * @param {string} folded
   */
  constructor({ nodes, functions }, focusKey, hiddenKeys, objectKeys, folded) {
    /** @param {string} keys */
    const named = (keys) =>
      keysIn(keys)
        .map((key) => functions.find(key))
        .filter((func) => func >= 0);
    this.hidden = named(hiddenKeys);
    this.hiddenObjects = named(objectKeys);
    const focus = (this.focus = functions.find(focusKey));
    const objects = new Set(this.hiddenObjects.map((func) => functions.list[func].object));
    const isHidden = Uint8Array.from(functions.list, ({ object }) => Number(objects.has(object)));
    this.hidden.forEach((func) => (isHidden[func] = 1));

    /** By node: whether its stack passes through the function in focus, if there is one. */
    const inFocus = (this.inFocus = new Uint8Array(nodes.count));
    /** By node: itself, or if it does not appear, the nearest one above it that does. */
    const shown = (this.shown = new Uint32Array(nodes.count));
    const { count, parent, func, isInlined } = nodes;
    inFocus[0] = Number(focus < 0);
    for (let node = 1; node < count; node++) {
      inFocus[node] = inFocus[parent[node]] | Number(func[node] === focus);
      const appears = inFocus[node] && !isHidden[func[node]] && !(folded && isInlined[node]);
      shown[node] = appears ? node : shown[parent[node]];
    }
  }
}
