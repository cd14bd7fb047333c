// What `doctor` says of the recordings, for a reader who never saw the command's warnings.
import { build, byId } from "./dom.js";
import { counted, percent, ratio } from "./figures.js";

/**
 * As `doctor --json` prints it.
 * @typedef {object} Diagnosis
 * @property {string} input
 * @property {number} samples
 * @property {number} frames
 * @property {number} named_frames
 * @property {number} stacks
 * @property {number} complete_stacks
 * @property {number} joined_stacks
 * @property {number} lost
 * @property {Finding[]} findings
 */

/**
 * @typedef {{topic: string, cause: string, samples: number, object: string | null,
 *   remedy: string | null, command: string | null}} Finding
 */

const TOPICS = {
  recording: "The recording",
  names: "Frames without names",
  stacks: "Stacks that end early",
};
/** A smaller share of the samples is listed, but raises no alarm. */
const NOTICEABLE = 0.01;
const MOST_FINDINGS = 20;

/** @param {Diagnosis} diagnosis @param {Finding} finding */
function findingItem(diagnosis, { topic, cause, samples, object, remedy, command }) {
  const extent =
    topic === "recording"
      ? samples > 0 && String(samples)
      : `${percent(ratio(samples, diagnosis.samples))} of samples`;
  return build(
    "li",
    build("b", [extent, object].filter(Boolean).join(" · ")),
    build("div", cause),
    remedy && build("div.dim", remedy),
    command && build("code", command),
  );
}

/** @param {Diagnosis} diagnosis */
function diagnosisSection(diagnosis) {
  const { samples, frames, stacks, lost } = diagnosis;
  const facts = [
    counted(samples, "sample"),
    `${counted(lost, "record")} lost`,
    frames && `${percent(diagnosis.named_frames / frames)} of frames named`,
    stacks
      ? `${percent(diagnosis.complete_stacks / stacks)} of stacks complete`
      : "no stacks were recorded",
    diagnosis.joined_stacks &&
      `${percent(diagnosis.joined_stacks / stacks)} joined from two readings`,
  ];
  const lists = Object.entries(TOPICS).flatMap(([topic, heading]) => {
    const findings = diagnosis.findings.filter((finding) => finding.topic === topic);
    const items = findings
      .slice(0, MOST_FINDINGS)
      .map((finding) => findingItem(diagnosis, finding));
    if (findings.length > items.length)
      items.push(build("li.dim", `and ${findings.length - items.length} smaller ones`));
    return items.length ? [build("h3", heading), build("ul", ...items)] : [];
  });
  return build(
    "section",
    build("h2", diagnosis.input),
    build("p", facts.filter(Boolean).join(" · ")),
    ...(lists.length ? lists : [build("p", "Nothing is wrong.")]),
  );
}

/** @param {Diagnosis[]} diagnoses */
export function showTrust(diagnoses) {
  /** @param {(diagnosis: Diagnosis) => number} count */
  const sum = (count) => diagnoses.reduce((total, diagnosis) => total + count(diagnosis), 0);
  /** @param {number} fraction never rounded up to all */
  const roughly = (fraction) => `${Math.floor(100 * fraction)}%`;
  const [frames, stacks, lost] = [
    sum((each) => each.frames),
    sum((each) => each.stacks),
    sum((each) => each.lost),
  ];
  const isDoubtful = diagnoses.some(({ findings, samples }) =>
    findings.some(
      (finding) => finding.topic === "recording" || finding.samples >= NOTICEABLE * samples,
    ),
  );
  const facts = [
    frames && `${roughly(sum((each) => each.named_frames) / frames)} named`,
    stacks && `${roughly(sum((each) => each.complete_stacks) / stacks)} complete`,
    lost && `${lost} lost`,
  ];
  byId("trust").textContent = facts.filter(Boolean).join(" · ") || "No samples";
  byId("trust").classList.toggle("doubtful", isDoubtful);
  byId("trust").onclick = () => byId("trust-dialog").showModal();
  byId("findings").replaceChildren(...diagnoses.map(diagnosisSection));
}
