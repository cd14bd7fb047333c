// A function's lines and instructions, counted over the stacks that are selected.
import { build } from "./dom.js";
import { Tally } from "./selection.js";
import { figureCell } from "./table.js";
/** @typedef {import("./model.js").Model} Model */

/**
 * As notes.c wrote it.
 * @typedef {object} Listing
 * @property {string} name
 * @property {string} object
 * @property {Instruction[]} instructions
 * @property {{path: string, caveat: string | null}[]} files
 * @property {[number, number, string][]} lines file, number and text
 * @property {string} hits
 */

/**
 * Its address, whether some before it were left out, its mnemonic, operands and target, and its
 * frames, innermost first: each a function and, if they are known, a file and a line.
 * @typedef {[string, boolean, string, string, string | null, [string, number?, number?][]]}
 *   Instruction
 */

const CONTEXT_LINES = 3;

/** With recursion, a stack passes one place many times. */
class Place {
  constructor() {
    this.self = new Tally();
    this.total = new Tally();
    this.stacks = new Set();
  }

  /** @param {Model} model @param {number} stack @param {boolean} isSelf */
  count({ weights }, stack, isSelf) {
    if (isSelf) weights.addStack(this.self, stack);
    if (!this.stacks.has(stack)) weights.addStack(this.total, stack);
    this.stacks.add(stack);
  }
}

/**
 * The listings that hold the chosen function's code: its own, or those that it was inlined into.
 * An object's code without names counts as one function, and may have many.
 * @param {Model} model
 */
export function listingsOf({ profile, chosen }) {
  const { name, object, kind } = profile.functions.list[chosen];
  /** @param {Instruction} instruction */
  const inlines = (instruction) => instruction[5].slice(0, -1).some((frame) => frame[0] === name);
  return profile.written.listings.filter((listing) => {
    if (listing.object !== object) return false;
    if (kind === "unknown")
      return !profile.functions.list.some((func) => func.name === listing.name);
    return kind === "inlined" ? listing.instructions.some(inlines) : listing.name === name;
  });
}

/**
 * @param {Model} model
 * @param {Listing} listing
 * @param {(stack: number, instruction: number, isSelf: boolean) => void} visit
 */
function visitHits({ profile, selection }, listing, visit) {
  const hits = profile.hits[profile.written.listings.indexOf(listing)];
  for (let at = 0, written = 0; at < hits.length; at += 2) {
    const stack = profile.stacks.numbers[(written += hits[at])];
    if (selection.holds(stack)) visit(stack, hits[at + 1] >> 1, hits[at + 1] % 2 === 1);
  }
}

/**
 * @param {Model} model
 * @param {Place | undefined} place
 * @param {string} position
 * @param {string} text
 */
function codeRow({ figures }, place, position, text) {
  const { self, total } = place || new Place();
  const row = build(
    total.isEmpty() ? "tr.dim" : "tr",
    figureCell(figures, self),
    figureCell(figures, total),
    build("td.position", position),
    build("td.code", text),
  );
  row.dataset.heat = String(self.weight + total.weight);
  return row;
}

/** @param {string} text */
const noteRow = (text) => build("tr.note", Object.assign(build("td", text), { colSpan: 4 }));

/**
 * @typedef {{caveat: string | null, texts: Map<number, string>, places: Map<number, Place>}}
 *   SourceFile
 */

/**
 * A line's self count has the code that was inlined there only while inlined frames are folded.
 * @param {Model} model
 * @param {Listing} listing
 * @param {Map<string, SourceFile>} byPath
 */
function countLines(model, listing, byPath) {
  const { name, kind } = model.profile.functions.list[model.chosen];
  const files = listing.files.map(({ path, caveat }) => {
    const file = byPath.get(path) || { caveat, texts: new Map(), places: new Map() };
    byPath.set(path, file);
    return file;
  });
  for (const [file, number, text] of listing.lines) files[file].texts.set(number, text);
  visitHits(model, listing, (stack, instruction, isSelf) => {
    const frames = listing.instructions[instruction][5];
    frames.forEach(([func, file, number], at) => {
      if (
        func !== name ||
        file === undefined ||
        !number ||
        (kind === "inlined") === (at === frames.length - 1)
      )
        return;
      const place = files[file].places.get(number) || new Place();
      files[file].places.set(number, place);
      place.count(model, stack, isSelf && (at === 0 || Boolean(model.state.folded)));
    });
  });
}

/** @param {Model} model @param {Listing[]} listings */
export function sourceRows(model, listings) {
  /** @type {Map<string, SourceFile>} */
  const files = new Map();
  for (const listing of listings) countLines(model, listing, files);
  return [...files]
    .filter(([, { places }]) => places.size)
    .flatMap(([path, { caveat, texts, places }]) => {
      const around = Array.from({ length: 2 * CONTEXT_LINES + 1 }, (_, at) => at - CONTEXT_LINES);
      const numbers = [
        ...new Set([...places.keys()].flatMap((number) => around.map((step) => number + step))),
      ]
        .filter((number) => places.has(number) || texts.has(number))
        .sort((a, b) => a - b);
      return [
        noteRow(caveat ? `${path} (${caveat})` : path),
        ...numbers.flatMap((number, at) => [
          ...(at && number > numbers[at - 1] + 1 ? [noteRow("⋯")] : []),
          codeRow(model, places.get(number), String(number), texts.get(number) || ""),
        ]),
      ];
    });
}

/** @param {Model} model @param {Listing[]} listings */
export function instructionRows(model, listings) {
  const { name, kind } = model.profile.functions.list[model.chosen];
  return listings.flatMap((listing) => {
    const places = listing.instructions.map(() => new Place());
    visitHits(model, listing, (stack, instruction, isSelf) =>
      places[instruction].count(model, stack, isSelf),
    );
    const rows = listing.instructions.flatMap(
      ([address, followsGap, mnemonic, operands, target, frames], at) => {
        if (kind === "inlined" && !frames.some((frame) => frame[0] === name)) return [];
        const text = `${mnemonic.padEnd(7)} ${operands}${target ? ` <${target}>` : ""}`;
        return [
          ...(followsGap ? [noteRow("⋯")] : []),
          codeRow(model, places[at], address.slice(2), text),
        ];
      },
    );
    const heading =
      kind === "inlined" ? `the sampled instructions in ${listing.name}` : listing.name;
    return kind === "inlined" || listings.length > 1 ? [noteRow(heading), ...rows] : rows;
  });
}
