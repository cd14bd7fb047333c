// Draws the flame graph, with its root at the top, and follows the mouse and the keys in it.
import { Palette } from "./colors.js";
import { byId, clamp, clearedPen, hideTip, showTip } from "./dom.js";
import { percent, ratio } from "./figures.js";
import { choosing, zoomingTo } from "./model.js";
/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {import("./model.js").Model} Model */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

const ROW = 18;
const NARROWEST = 1;
/** Rows are laid out this far below the window, and further as it scrolls. */
const ROWS_AHEAD = 8;
const FATE_SIGNS = { appeared: "+ ", disappeared: "− ", "": "" };

/** @param {Model} model @param {Frame} frame */
const nameOf = ({ tree }, frame) => (frame.parent ? tree.functions[frame.func].name : "all");

/** @param {import("./profile.js").Func} func */
export const originOf = ({ kind, object }) => [kind, object].filter(Boolean).join(" in ");

/**
 * @param {Model} model
 * @param {number} width
 * @param {number} mostRows
 * @returns {{boxes: Box[], markers: number[]}[]} by depth; markers stand for matches too narrow to
 *   draw
 */
function layOut({ tree, zoom, figures, matches }, width, mostRows) {
  const rows = [];
  for (let frame = /** @type {Frame | null} */ (zoom); frame; frame = frame.parent) {
    rows[frame.depth] = { boxes: [{ frame, x: 0, width }], markers: /** @type {number[]} */ ([]) };
  }
  const scale = ratio(width, figures.size(zoom.total));
  while (rows.length < mostRows && rows[rows.length - 1].boxes.length) {
    /** @type {Box[]} */
    const boxes = [];
    const markers = [];
    for (let { frame, x } of rows[rows.length - 1].boxes) {
      for (const child of tree.children(frame)) {
        const width = figures.size(child.total) * scale;
        if (width >= NARROWEST) boxes.push({ frame: child, x, width });
        else if (width && matches && matches.leadsToMatch(child)) markers.push(x);
        x += width;
      }
    }
    rows.push({ boxes, markers });
  }
  return rows;
}

/** @param {Model} model @param {Palette} palette @param {Frame} frame */
function colorOf({ tree, figures, matches }, palette, { func, total }) {
  if (matches) return matches.marks[func] ? palette.match : palette.quiet;
  if (figures.isDiff)
    return figures.isNoise(total) ? palette.quiet : palette.ofChange(figures.change(total));
  return func < 0 ? palette.quiet : palette.ofKind(tree.functions[func].kind, func);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Model} model
 * @param {Palette} palette
 * @param {Box} box
 * @param {number} y
 */
function drawBox(pen, model, palette, { frame, x, width }, y) {
  const inner = width > 3 ? width - 1 : width;
  const fate = model.figures.fate(frame.total);
  pen.fillStyle =
    frame.depth < model.zoom.depth && !model.matches
      ? palette.quiet
      : colorOf(model, palette, frame);
  pen.fillRect(x, y, inner, ROW - 1);
  const isChosen = frame.parent && frame.func === model.chosen;
  if (isChosen || (fate && width > 6)) {
    pen.lineWidth = frame === model.frame ? 2 : 1;
    pen.setLineDash(isChosen ? [] : [2, 2]);
    pen.strokeRect(
      x + pen.lineWidth / 2,
      y + pen.lineWidth / 2,
      inner - pen.lineWidth,
      ROW - 1 - pen.lineWidth,
    );
  }
  if (width < 30) return;
  const fitting = Math.floor((width - 8) / pen.measureText("m").width);
  const name = FATE_SIGNS[fate] + nameOf(model, frame);
  pen.fillStyle = palette.text;
  pen.fillText(name.length > fitting ? `${name.slice(0, fitting - 1)}…` : name, x + 4, y + ROW / 2);
}

export class Graph {
  /** @param {Model} model @param {import("./state.js").Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
    /** @type {HTMLCanvasElement} */
    this.canvas = byId("graph");
    /** @type {HTMLElement} */
    this.scroller = byId("scroller");
    /** @type {ReturnType<typeof layOut>} */
    this.rows = [];
    /** @type {MouseEvent | null} while it is over the graph */
    this.pointer = null;
    /** What was last scrolled into view. */
    this.revealed = "";

    this.scroller.onscroll = () => this.draw();
    this.canvas.onmousemove = (mouse) => this.point(mouse);
    this.canvas.onmouseleave = () => this.point(null);
    this.canvas.onkeydown = (press) => this.followKey(press);
    this.canvas.onclick = (mouse) => {
      const frame = this.frameUnder(mouse);
      if (frame) change({ ...zoomingTo(this.model, frame), ...choosing(this.model, frame) });
    };
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  /** @param {Model} model */
  show(model) {
    this.model = model;
    const { zoom, frame, state } = model;
    const place = [state.inverted, state.zoom, state.invertedZoom, state.frame].join();
    if (place !== this.revealed)
      this.reveal((frame && frame.depth > zoom.depth ? frame : zoom).depth);
    this.revealed = place;
    this.draw();
    byId("announced").textContent = frame
      ? [nameOf(model, frame), ...this.factsAbout(frame)].join(", ")
      : "";
  }

  /** @param {number} depth */
  reveal(depth) {
    const { scrollTop, clientHeight } = this.scroller;
    if (depth * ROW >= scrollTop && (depth + 1) * ROW <= scrollTop + clientHeight) return;
    byId("extent").style.height = `${depth * ROW + clientHeight}px`;
    this.scroller.scrollTop = (depth - 3) * ROW;
  }

  draw() {
    const { model, canvas } = this;
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    const lastRow = Math.ceil((scrollTop + clientHeight) / ROW);
    this.rows = layOut(model, clientWidth, lastRow + ROWS_AHEAD);
    byId("extent").style.height = `${Math.max(this.rows.length * ROW, clientHeight)}px`;
    byId("empty").hidden = !model.tree.root.total.isEmpty();
    canvas.style.height = `${clientHeight}px`;

    const pen = clearedPen(canvas, clientWidth, clientHeight);
    const palette = new Palette();
    pen.font = "11px ui-monospace, SFMono-Regular, Menlo, Consolas, monospace";
    pen.textBaseline = "middle";
    pen.strokeStyle = palette.text;
    this.rows.forEach(({ boxes, markers }, depth) => {
      const y = depth * ROW - this.scroller.scrollTop;
      if (y < -ROW || y > clientHeight) return;
      for (const box of boxes) drawBox(pen, model, palette, box, y);
      pen.fillStyle = palette.marker;
      for (const x of markers)
        pen.fillRect(clamp(Math.floor(x), 0, clientWidth - 2), y, 2, ROW - 1);
    });
    if (this.pointer) this.point(this.pointer);
  }

  /** @param {MouseEvent} mouse */
  frameUnder({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const row = this.rows[Math.floor((clientY - top + this.scroller.scrollTop) / ROW)];
    const box =
      row && row.boxes.find(({ x, width }) => clientX - left >= x && clientX - left < x + width);
    return box ? box.frame : null;
  }

  /** @param {Frame} frame */
  factsAbout(frame) {
    const { tree, figures } = this.model;
    const facts = figures.describe(frame.total);
    if (!frame.parent) return facts;
    if (!tree.isInverted && !figures.isDiff) {
      const self = tree
        .children(frame)
        .reduce((rest, child) => rest - child.total.weight, frame.total.weight);
      facts.push(`self: ${percent(ratio(Math.max(self, 0), figures.whole.weight))}`);
    }
    return [originOf(tree.functions[frame.func]), ...facts];
  }

  /** @param {MouseEvent | null} mouse */
  point(mouse) {
    const frame = mouse && this.frameUnder(mouse);
    this.pointer = mouse;
    this.canvas.style.cursor = frame ? "pointer" : "";
    if (mouse && frame) showTip(mouse, nameOf(this.model, frame), this.factsAbout(frame));
    else hideTip();
  }

  /** @param {Frame} frame @param {string} key */
  neighbour(frame, key) {
    const boxesAt = (/** @type {number} */ depth) => (this.rows[depth] || { boxes: [] }).boxes;
    if (key === "ArrowUp") return frame.parent;
    const row = boxesAt(frame.depth);
    const box =
      key === "ArrowDown"
        ? boxesAt(frame.depth + 1)
            .filter((each) => each.frame.parent === frame)
            .sort((a, b) => b.width - a.width)[0]
        : row[row.findIndex((each) => each.frame === frame) + (key === "ArrowLeft" ? -1 : 1)];
    return box ? box.frame : null;
  }

  /** @param {KeyboardEvent} press */
  followKey(press) {
    const { model } = this;
    const frame = model.frame || model.zoom;
    if (press.altKey || press.ctrlKey || press.metaKey) return;
    if (press.key === "Enter") {
      this.change(zoomingTo(model, frame));
    } else if (press.key.startsWith("Arrow")) {
      const next = this.neighbour(frame, press.key);
      if (next) this.change(choosing(model, next), "arrows");
    } else {
      return;
    }
    press.preventDefault();
  }
}
