/* exported Facets */

const UNSET = '(not set)';

// The ways to narrow the threads, each within those before it: host, each label, process, thread,
// and the cause of a wait.
// A choice is known by its text, so a link also fits a page that was written again.
class Facets {
  /** @param {PageData} data */
  constructor({sources, requests, processes, threads}) {
    /** @type {Facet[]} */
    this.all = [];
    /** @type {number[]} */
    this.threads = [];
    if (!sources || !requests || !processes || !threads) {
      return;
    }
    // Thread 0 stands for none.
    this.threads = [...threads.name.keys()].slice(1);
    const sourceOf = threads.process.map(process => sources[processes.source[process]]);
    const hosts = sourceOf.map(source => source.host || UNSET);
    const varies = (/** @type {string[]} */ own) => this.threads.some(thread => own[thread] !== own[1]);
    const places = varies(hosts) ? hosts.map(host => ` on ${host}`) : hosts.map(() => '');
    const labels = [...new Set([...sources, ...requests].flatMap(({keys}) => keys))].sort().map(key => ({
      key: `label.${key}`,
      title: `Label ${key}`,
      everything: `Any ${key}`,
      own: sourceOf.map((source, thread) => {
        const found = [requests[threads.request[thread]], source].find(({keys}) => keys.includes(key));
        return found ? `${key}=${found.values[found.keys.indexOf(key)]}` : `${key} ${UNSET}`;
      }),
    }));
    this.all = [{key: 'host', title: 'Host', everything: 'All hosts', own: hosts}, ...labels]
        .filter(facet => varies(facet.own));
    this.all.push({
      key: 'process',
      title: 'Process',
      everything: 'All processes',
      own: threads.process.map(
          (id, thread) => `${processes.name[id]} (${processes.pid[id]})${places[thread]}`),
      group: threads.process.map(id => `${processes.name[id]} (all)`),
    }, {
      key: 'thread',
      title: 'Thread',
      everything: 'All threads',
      own: threads.name.map((name, thread) => `${name} (${threads.tid[thread]})${places[thread]}`),
      group: threads.name.map(name => `${name} (all)`),
    });
    if (threads.cause.some(Boolean)) {
      this.all.push({
        key: 'cause',
        title: 'Cause',
        everything: 'Any cause',
        own: threads.cause.map((cause, thread) => threads.isIdle[thread] ? `${cause} (idle)` : cause),
        group: threads.cause.map((cause, thread) => cause && (threads.isIdle[thread] ? 'Idle' : 'Not idle')),
        needsCauses: true,
      });
    }
  }

  /**
   * Applies the picks in turn. One that no thread is left for is dropped, but not one whose threads
   * merely have no rows of the event or the time at hand.
   * @param {ReadonlyMap<string, string>} wanted
   */
  narrow(wanted) {
    /** @type {Map<string, string>} */
    const picks = new Map();
    let chosen = this.threads;
    const offered = this.all.map(({key, own, group = own}) => {
      const before = chosen;
      const pick = wanted.get(key);
      const fits = (/** @type {number} */ thread) => own[thread] === pick || group[thread] === pick;
      if (pick && before.some(fits)) {
        picks.set(key, pick);
        // The rows of other events have no cause, and stay.
        chosen = before.filter(thread => fits(thread) || !own[thread]);
      }
      return before;
    });
    const isChosen = new Uint8Array(this.threads.length + 1);
    chosen.forEach(thread => {
      isChosen[thread] = 1;
    });
    return {picks, offered, isChosen};
  }

  /**
   * The heaviest first. A group of one is left out, unless it is the pick.
   * @param {Facet} facet
   * @param {number[]} threads
   * @param {Float64Array} weights by thread
   * @param {string | undefined} pick
   */
  static choicesOf({own, group}, threads, weights, pick) {
    /** @type {Map<string, {text: string, weight: number, member: string, isOfUse: boolean}>} */
    const choices = new Map();
    for (const thread of threads.filter(id => own[id])) {
      for (const text of group ? [group[thread], own[thread]] : [own[thread]]) {
        const choice = choices.get(text) || {text, weight: 0, member: own[thread], isOfUse: text === pick};
        choices.set(text, choice);
        choice.weight += weights[thread];
        choice.isOfUse = choice.isOfUse || text === own[thread] || choice.member !== own[thread];
      }
    }
    return [...choices.values()].filter(choice => choice.isOfUse).sort((a, b) => b.weight - a.weight);
  }
}
