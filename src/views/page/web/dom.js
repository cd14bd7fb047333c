// Builds elements. Names only ever become text nodes or pixels, never markup.

/**
 * @param {string} id
 * @returns {any}
 */
export const byId = (id) => document.getElementById(id);

/**
 * @param {string} selector a tag and its classes, such as "td.number"
 * @param {...(Node | string | false | null)} children
 */
export function build(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * `key` tells keepingFocus() which element takes its place when it is built anew.
 * @param {string} key
 * @param {Node | string} label
 * @param {() => void} act
 * @param {boolean} [isPressed] for a switch
 */
export function button(key, label, act, isPressed) {
  const element = build("button", label);
  element.dataset.key = key;
  element.onclick = act;
  if (isPressed !== undefined) element.setAttribute("aria-pressed", String(isPressed));
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {string} key
 * @param {string[][]} options each a value and its label
 * @param {string} current
 * @param {(value: string) => void} choose
 */
export function segments(key, options, current, choose) {
  return build(
    "span.segments",
    ...options.map(([value, label]) =>
      button(`${key} ${value}`, label, () => choose(value), value === current),
    ),
  );
}

/**
 * Makes a list one stop for Tab, within which the arrow keys move. Enter clicks.
 * @param {HTMLElement[]} items
 * @param {number} current
 */
export function rove(items, current) {
  items.forEach((item, at) => {
    item.tabIndex = at === Math.max(current, 0) ? 0 : -1;
    item.onkeydown = (press) => {
      const next = items[at + Number(press.key === "ArrowDown") - Number(press.key === "ArrowUp")];
      if (press.key === "Enter" || press.key === " ") item.click();
      else if (next !== item) (next || item).focus();
      else return;
      press.preventDefault();
    };
  });
  return items;
}

/**
 * If the element with the focus is replaced, its successor gets it, or else the graph.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const before = /** @type {HTMLElement} */ (document.activeElement);
  redraw();
  if (before.isConnected) return;
  const successor = document.querySelector(`[data-key="${CSS.escape(before.dataset.key || "")}"]`);
  (successor || byId("graph")).focus({ preventScroll: true });
}

/** @param {HTMLInputElement} input @param {string} text */
export function setValue(input, text) {
  if (input.value !== text) input.value = text; // or the caret would jump
}

/** @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function clearedPen(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(Math.min(value, most), least);

const LONGEST_TIP_NAME = 240;

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @param {string} name
 * @param {string[]} facts
 */
export function showTip({ clientX, clientY }, name, facts) {
  const tip = byId("tip");
  const heading = name.length > LONGEST_TIP_NAME ? `${name.slice(0, LONGEST_TIP_NAME)}…` : name;
  tip.replaceChildren(build("div.name", heading), ...facts.map((fact) => build("div.dim", fact)));
  tip.hidden = false;
  tip.style.left = "0";
  const { clientWidth, clientHeight } = document.documentElement;
  const { offsetWidth, offsetHeight } = tip;
  const fitsBelow = clientY + 20 + offsetHeight < clientHeight;
  tip.style.left = `${clamp(clientX + 12, 4, clientWidth - offsetWidth - 4)}px`;
  tip.style.top = `${fitsBelow ? clientY + 20 : Math.max(clientY - offsetHeight - 10, 0)}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}
