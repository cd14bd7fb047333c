// Processes and their threads. A diff matches them by name, since their IDs differ between runs.
/** @typedef {import("./profile.js").Profile} Profile */

/**
 * A process or a thread.
 * @typedef {object} Task
 * @property {string} key
 * @property {string} name
 * @property {string} id
 * @property {number[]} labels those of the profile that are its own
 * @property {Task[]} threads of a process
 */

/** Before a text, it chooses all the threads that a search for that text finds. */
export const ALL_FOUND = "*";

export class Threads {
  /** @param {Profile} profile */
  constructor({ written }) {
    this.labelCount = written.labels.length;
    /** @type {Task[]} */
    this.processes = [];
    /** @type {Map<string, Task>} */
    this.byKey = new Map();
    written.labels.forEach(
      ({ input, pid, tid, process: processName, thread: threadName }, labels) => {
        const byName = written.differential;
        const key = byName ? `p${processName}` : `p${pid}${input ? `.${input}` : ""}`;
        const process = this.enter(this.processes, key, processName, byName ? "" : String(pid));
        const thread = this.enter(
          process.threads,
          `${key}/${byName ? threadName : tid}`,
          threadName,
          byName ? "" : String(tid),
        );
        process.labels.push(labels);
        thread.labels.push(labels);
      },
    );
    this.count = this.byKey.size - this.processes.length;
  }

  /** @param {Task[]} list @param {string} key @param {string} name @param {string} id */
  enter(list, key, name, id) {
    const task = this.byKey.get(key) || { key, name, id, labels: [], threads: [] };
    if (!this.byKey.has(key)) list.push(task);
    this.byKey.set(key, task);
    return task;
  }

  /**
   * The threads of a process whose name or ID holds the text, or all if the process's own does.
   * @param {Task} process
   * @param {string} text
   */
  found(process, text) {
    const wanted = text.toLowerCase();
    /** @param {Task} task */
    const matches = (task) => `${task.name} ${task.id}`.toLowerCase().includes(wanted);
    return matches(process) ? process.threads : process.threads.filter(matches);
  }

  /**
   * @param {string} choice a task's key, or a search
   * @returns {{name: string, marks: Uint8Array}} no name if all are chosen; marks by labels
   */
  choose(choice) {
    const marks = new Uint8Array(this.labelCount);
    const task = this.byKey.get(choice);
    if (!task && !choice.startsWith(ALL_FOUND)) return { name: "", marks: marks.fill(1) };
    const text = choice.slice(ALL_FOUND.length);
    const tasks = task ? [task] : this.processes.flatMap((process) => this.found(process, text));
    for (const { labels } of tasks) labels.forEach((each) => (marks[each] = 1));
    const name = task
      ? `${task.threads.length ? "Process" : "Thread"} ${task.name} ${task.id}`
      : `Threads with “${text}”`;
    return { name: name.trim(), marks };
  }
}
