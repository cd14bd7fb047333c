// What can be counted: each event, and where waits were recorded, CPU, off-CPU and wall time.
/** @typedef {import("./profile.js").Profile} Profile */

/**
 * @typedef {object} Measure
 * @property {string} key
 * @property {string} label
 * @property {"time" | "samples" | "events"} unit
 * @property {boolean} isClock a wait then covers the time before its sample, and can be cut
 * @property {() => Float64Array} scales by stack: what its periods count for; 0 leaves it out
 */

/** @param {Profile} profile @param {number} stack */
export const isWait = ({ stacks }, stack) => stacks.clocks.length > 0 && stacks.clocks[2 * stack + 1] > 0;

/** @param {Profile} profile @param {number} stack */
const eventOf = ({ written, stacks }, stack) => written.labels[stacks.labels[stack]][1];

/** @param {() => Float64Array} make */
function lazily(make) {
  /** @type {Float64Array | undefined} */
  let made;
  return () => made || (made = make());
}

/** @param {Profile} profile @param {number} running @param {number} waiting */
function clockScales({ stacks, samples }, running, waiting) {
  const periods = new Float64Array(stacks.count);
  for (let sample = 0; sample < samples.count; sample++) periods[samples.stack[sample]] += samples.period[sample];
  return periods.map((period, stack) =>
    (running * stacks.clocks[2 * stack] + waiting * stacks.clocks[2 * stack + 1]) / (period || 1));
}

/** @param {Profile} profile @param {number} event */
function eventScales(profile, event) {
  const scales = new Float64Array(profile.stacks.count);
  for (let stack = 0; stack < scales.length; stack++) scales[stack] = Number(eventOf(profile, stack) === event);
  return scales;
}

/**
 * @param {Profile} profile
 * @returns {{list: Measure[], first: Measure}}
 */
export function listMeasures(profile) {
  const { written, stacks } = profile;
  /** @type {(key: string, label: string, running: number, waiting: number) => Measure} */
  const clock = (key, label, running, waiting) =>
    ({ key, label, unit: "time", isClock: true, scales: lazily(() => clockScales(profile, running, waiting)) });
  const clocks = stacks.clocks.length
    ? [clock("cpu", "CPU", 1, 0), clock("off-cpu", "Off-CPU", 0, 1), clock("wall", "Wall", 1, 1)]
    : [];
  const timed = new Set();
  stacks.clocks.forEach((time, at) => time && timed.add(eventOf(profile, at >> 1)));

  /** @type {Measure[]} */
  const events = (written.events.length ? written.events : [{ name: "samples", isTime: false }])
    .map(({ name, isTime }, event) => ({
      key: name,
      label: name,
      unit: written.bySamples ? "samples" : isTime ? "time" : "events",
      isClock: false,
      scales: lazily(() => eventScales(profile, event)),
    }));
  if (written.bySamples) return { list: events, first: events[written.event] };
  return {
    list: [...clocks, ...events.filter((_, event) => !timed.has(event))],
    first: timed.has(written.event) ? clocks[2] : events[written.event],
  };
}
