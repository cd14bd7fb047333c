// What can be counted: each event, and where waits were recorded, CPU, off-CPU and wall time.

/**
 * @typedef {object} Measure
 * @property {string} key
 * @property {string} label
 * @property {"time" | "samples" | "events"} unit
 * @property {boolean} isClock
 * @property {number[]} dispersions by input, in a diff: see diff_dispersion()
 * @property {Uint8Array} counts by labels: whether their samples count
 */

const NO_EVENT = { name: "samples", isTime: false, dispersions: [] };

const CLOCKS = [
  { key: "cpu", label: "CPU", states: ["running"] },
  { key: "off-cpu", label: "Off-CPU", states: ["waiting"] },
  { key: "wall", label: "Wall", states: ["running", "waiting"] },
];

/**
 * @param {import("./profile.js").Written} written
 * @returns {{list: Measure[], first: Measure}}
 */
export function listMeasures({ labels, events, bySamples, event: firstEvent }) {
  /** @param {string} wanted */
  const has = (wanted) => labels.some(({ state }) => state === wanted);
  const timed = new Set(
    has("running") && has("waiting")
      ? labels.filter(({ state }) => state).map(({ event }) => event)
      : [],
  );

  const [running] = labels.filter(({ state }) => state === "running").map(({ event }) => event);

  /** @type {Measure[]} */
  const clocks = (timed.size ? CLOCKS : []).map(({ key, label, states }) => ({
    key,
    label,
    unit: bySamples ? "samples" : "time",
    isClock: true,
    dispersions: states.includes("running") ? events[running].dispersions : [],
    counts: Uint8Array.from(labels, ({ state }) => Number(states.includes(state))),
  }));
  /** @type {Measure[]} */
  const byEvent = (events.length ? events : [NO_EVENT]).map(
    ({ name, isTime, dispersions }, number) => ({
      key: name,
      label: name,
      unit: bySamples ? "samples" : isTime ? "time" : "events",
      isClock: false,
      dispersions,
      counts: Uint8Array.from(labels, ({ event }) => Number(event === number)),
    }),
  );
  return {
    list: [...clocks, ...byEvent.filter((_, event) => !timed.has(event))],
    first: timed.has(firstEvent) ? clocks[clocks.length - 1] : byEvent[firstEvent],
  };
}
