// Draws the tree on a canvas, and follows the controls. Names only ever become text nodes or pixels.
/* global Stacks, Frame */
"use strict";

const ROW = 18;
const NARROWEST = 0.5;
const MATCH_COLOR = "hsl(305, 80%, 72%)";

/**
 * @param {string} id
 * @returns {any}
 */
const element = (id) => document.getElementById(id);

/**
 * @type {{title: string, differential: boolean, fullChange: number, event: number,
 *   bySamples: boolean, kinds: {name: string, hue: number, saturation: number, lightness: number}[],
 *   events: string[], threads: [string, number][], functions: [string, string | null, number][],
 *   stacks: number[], nodes: number[]}}
 */
const profile = JSON.parse(element("profile").textContent);
const stacks = new Stacks(profile.nodes, profile.stacks);
const weights = profile.bySamples ? stacks.samples : stacks.period;
const sides = Uint8Array.from(stacks.input, (input) => (profile.differential ? input : 1));
const ranks = new Uint32Array(profile.functions.length);
profile.functions
  .map(([name], label) => ({ name, label }))
  .sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))
  .forEach(({ label }, rank) => (ranks[label] = rank));

/** @typedef {{frame: Frame, x: number, width: number}} Box */
const view = {
  root: new Frame({ stacks, weights, sides, ranks, inverted: false }, null, -1),
  /** @type {Frame | null} */
  zoomed: null,
  side: 1,
  marks: new Uint8Array(profile.functions.length),
  /** @type {Box[][]} by depth */
  rows: [],
};

/** @param {number} part @param {number} whole */
const share = (part, whole) => (whole ? part / whole : 0);
/** @param {number} fraction */
const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;
/** @param {number} count */
const samples = (count) => `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
/** @param {Frame} frame @param {number} side */
const shareOf = (frame, side) => share(frame.weight[side], view.root.weight[side]);
/** @param {Frame} frame */
const nameOf = (frame) => (frame.parent ? profile.functions[frame.label][0] : "all");

/** @param {number} kind @param {number} variation */
function kindColor(kind, variation) {
  const { hue, saturation, lightness } = profile.kinds[kind];
  return `hsl(${hue}, ${saturation}%, ${lightness + variation}%)`;
}

/** @param {number} change */
function changeColor(change) {
  const strength = Math.sqrt(Math.min(Math.abs(change) / profile.fullChange, 1));
  return `hsl(${change > 0 ? 4 : 215}, ${change ? 85 : 0}%, ${92 - 30 * strength}%)`;
}

/** @param {Frame} frame */
function colorOf(frame) {
  if (view.marks[frame.label]) return MATCH_COLOR;
  if (profile.differential) return changeColor(shareOf(frame, 1) - shareOf(frame, 0));
  if (!frame.parent) return kindColor(profile.kinds.length - 1, 0);
  return kindColor(profile.functions[frame.label][2], ((frame.label * 7) % 11) - 5);
}

function layOut() {
  const full = element("extent").clientWidth;
  const top = view.zoomed || view.root;
  const scale = share(full, top.weight[view.side]);
  view.rows = [];
  for (let frame = top.parent; frame; frame = frame.parent) {
    view.rows[frame.depth] = [{ frame, x: 0, width: full }];
  }
  for (let row = [{ frame: top, x: 0, width: full }]; row.length; ) {
    view.rows[row[0].frame.depth] = row;
    /** @type {Box[]} */
    const next = [];
    for (let { frame, x } of row) {
      for (const child of frame.children()) {
        const width = child.weight[view.side] * scale;
        if (width >= NARROWEST) next.push({ frame: child, x, width });
        x += width;
      }
    }
    row = next;
  }
  const height = Math.max(view.rows.length * ROW + 8, element("scroller").clientHeight);
  element("extent").style.height = `${height}px`;
  element("reset").disabled = top === view.root;
}

/**
 * Where a row begins in the window. Flames rise; an inverted graph hangs from the top.
 * @param {number} depth
 */
function rowTop(depth) {
  const from = view.root.shape.inverted
    ? 4 + depth * ROW
    : element("extent").clientHeight - 4 - (depth + 1) * ROW;
  return from - element("scroller").scrollTop;
}

function draw() {
  /** @type {HTMLCanvasElement} */
  const canvas = element("graph");
  const width = element("extent").clientWidth;
  const height = element("scroller").clientHeight;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11.5px ui-monospace, monospace";
  pen.textBaseline = "middle";
  const characterWidth = pen.measureText("m").width;

  view.rows.forEach((row, depth) => {
    const y = rowTop(depth);
    if (y < -ROW || y > height) return;
    pen.globalAlpha = view.zoomed && depth < view.zoomed.depth ? 0.55 : 1;
    for (const box of row) {
      pen.fillStyle = colorOf(box.frame);
      pen.fillRect(box.x, y, box.width > 2 ? box.width - 1 : box.width, ROW - 1);
      const fitting = Math.floor((box.width - 6) / characterWidth);
      if (fitting < 3) continue;
      const name = nameOf(box.frame);
      pen.fillStyle = "#15151a";
      const label = name.length > fitting ? `${name.slice(0, fitting - 1)}\u2026` : name;
      pen.fillText(label, box.x + 3, y + ROW / 2);
    }
  });
}

/** @param {Frame | null} frame */
function zoom(frame) {
  view.zoomed = frame;
  layOut();
  const scroller = element("scroller");
  const context = Math.max((frame ? frame.depth : 0) - 3, 0) * ROW;
  scroller.scrollTop = view.root.shape.inverted
    ? context
    : scroller.scrollHeight - scroller.clientHeight - context;
  draw();
}

/**
 * Text is matched as it stands, and also as a regular expression if it is one.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  try {
    const pattern = new RegExp(query, query === query.toLowerCase() ? "i" : "");
    return (name) => name.includes(query) || pattern.test(name);
  } catch (error) {
    return (name) => name.includes(query);
  }
}

function search() {
  const query = element("search").value;
  const matches = matcher(query);
  view.marks = Uint8Array.from(profile.functions, ([name]) => Number(query && matches(name)));
  let matched = 0;
  for (const stack of query ? view.root.members : []) {
    if (sides[stack] === view.side && stacks.holdsAny(stack, view.marks)) matched += weights[stack];
  }
  const text = `${percent(share(matched, view.root.weight[view.side]))} match`;
  element("matched").textContent = query ? text : "";
}

/** @returns {(thread: number) => boolean} */
function threadFilter() {
  const choice = element("thread").value;
  if (choice.startsWith("id:")) return (thread) => thread === Number(choice.slice(3));
  return (thread) => !choice || `name:${profile.threads[thread][0]}` === choice;
}

function rebuild() {
  const event = Number(element("event").value);
  const isChosen = threadFilter();
  view.side = Number(element("side").value);
  view.root = new Frame({ ...view.root.shape, inverted: element("invert").checked }, null, -1);
  for (let stack = 0; stack < stacks.count; stack++) {
    if (stacks.event[stack] === event && isChosen(stacks.thread[stack])) view.root.add(stack);
  }
  const [before, after] = view.root.samples.map(samples);
  element("summary").textContent = profile.differential ? `${before} \u2192 ${after}` : after;
  search();
  zoom(null);
}

/** The choices are all threads, those of one name, and each alone; busiest first. */
function listThreads() {
  const busy = new Float64Array(profile.threads.length);
  stacks.thread.forEach((thread, stack) => (busy[thread] += stacks.samples[stack]));
  /** @type {Map<string, number[]>} */
  const byName = new Map();
  for (const thread of [...busy.keys()].sort((a, b) => busy[b] - busy[a])) {
    const group = byName.get(profile.threads[thread][0]) || [];
    byName.set(profile.threads[thread][0], group);
    group.push(thread);
  }
  const list = element("thread");
  list.add(new Option("All threads", ""));
  for (const [name, group] of byName) {
    if (group.length > 1 || profile.differential) {
      list.add(new Option(`${name}: all ${group.length}`, `name:${name}`));
    }
  }
  for (const thread of profile.differential ? [] : [...byName.values()].flat()) {
    list.add(new Option(profile.threads[thread].join(" "), `id:${thread}`));
  }
}

function showLegend() {
  const entries = profile.differential
    ? [["shrank", changeColor(-1)], ["same", changeColor(0)], ["grew", changeColor(1)]]
    : profile.kinds.map(({ name }, kind) => [name, kindColor(kind, 0)]);
  for (const [name, color] of entries) {
    const entry = element("legend").appendChild(document.createElement("span"));
    entry.appendChild(document.createElement("i")).style.background = color;
    entry.append(name);
  }
}

/** @param {MouseEvent} mouse */
function frameUnder({ offsetX, offsetY }) {
  const row = view.rows.find((_, depth) => offsetY >= rowTop(depth) && offsetY < rowTop(depth) + ROW);
  const box = row && row.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  return box ? box.frame : null;
}

/** @param {Frame} frame */
function factsAbout(frame) {
  const [, object, kind] = frame.parent ? profile.functions[frame.label] : [];
  const lines = frame.parent ? [[profile.kinds[Number(kind)].name, object].filter(Boolean).join(" in ")] : [];
  const figures = (/** @type {number} */ side) =>
    `${samples(frame.samples[side])}, ${percent(shareOf(frame, side))}`;
  if (profile.differential) {
    const change = shareOf(frame, 1) - shareOf(frame, 0);
    return [...lines, `old: ${figures(0)}`, `new: ${figures(1)}`, `change: ${change > 0 ? "+" : ""}${percent(change)}`];
  }
  const own = frame.children().reduce((rest, child) => rest - child.weight[1], frame.weight[1]);
  const self = view.root.shape.inverted ? "" : ` (self ${percent(share(own, view.root.weight[1]))})`;
  return [...lines, figures(1) + self];
}

/** @param {MouseEvent} mouse */
function showTip(mouse) {
  const frame = frameUnder(mouse);
  const tip = element("tip");
  tip.hidden = !frame;
  element("graph").style.cursor = frame ? "pointer" : "";
  if (!frame) return;
  element("tip-name").textContent = nameOf(frame);
  element("tip-facts").textContent = factsAbout(frame).join("\n");
  tip.style.left = "0";
  tip.style.left = `${Math.max(Math.min(mouse.clientX + 12, innerWidth - tip.offsetWidth - 8), 0)}px`;
  const fitsBelow = mouse.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.top = `${fitsBelow ? mouse.clientY + 18 : mouse.clientY - tip.offsetHeight - 10}px`;
}

/** @param {KeyboardEvent} press */
function followKey(press) {
  const isTyping = press.target instanceof HTMLSelectElement || press.target === element("search");
  if (isTyping || press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.key === "Escape") zoom(null);
  else if (press.key === "i") element("invert").click();
  else if (press.key === "/") element("search").focus();
  else return;
  press.preventDefault();
}

document.title = element("title").textContent = profile.title;
profile.events.forEach((name, event) => element("event").add(new Option(name, String(event))));
element("event").value = profile.event;
element("side").parentElement.hidden = !profile.differential;
listThreads();
showLegend();
for (const id of ["side", "event", "thread", "invert"]) element(id).onchange = rebuild;
element("search").oninput = () => {
  search();
  draw();
};
element("reset").onclick = () => zoom(null);
element("scroller").onscroll = draw;
element("graph").onmousemove = showTip;
element("graph").onmouseleave = () => (element("tip").hidden = true);
element("graph").onclick = (/** @type {MouseEvent} */ mouse) => {
  const frame = frameUnder(mouse);
  if (frame) zoom(frame);
};
document.onkeydown = followKey;
rebuild();
new ResizeObserver(() => zoom(view.zoomed)).observe(element("scroller"));
