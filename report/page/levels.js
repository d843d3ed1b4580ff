/* exported levelBarsOf, residentsOf */

/**
 * Turns changes by bin into what they have come to at the end of each.
 * @param {Float64Array} changes
 */
function runningSums(changes) {
  let sum = 0;
  return changes.map(change => (sum += change));
}

/**
 * For an event that is a state: each bar is what is held at the end of its bin.
 * @param {Stacks} stacks
 * @param {Rows} changes
 * @param {Uint8Array | undefined} isChosen by thread; undefined for all
 * @param {Uint8Array | undefined} found by node: whether its stack matches the search
 */
function levelBarsOf(stacks, changes, isChosen, found) {
  const bars = barsOf(stacks, {...changes, nodeStep: []}, isChosen, undefined);
  const [all, matched] = [new Float64Array(bars.length), new Float64Array(bars.length)];
  stacks.forEachRow(changes, (row, node) => {
    if (!isChosen || isChosen[changes.thread[row]]) {
      all[changes.bin[row]] += changes.amount[row];
      matched[changes.bin[row]] += found ? changes.amount[row] * found[node] : 0;
    }
  });
  const [rates, matchedRates] = [all, matched].map(runningSums);
  return bars.map((bar, bin) => ({...bar, rate: rates[bin], matchedRate: matchedRates[bin]}));
}

/**
 * By bin: the resident bytes of the processes that have a chosen thread. Empty where there are none.
 * @param {PageData} data
 * @param {Uint8Array | undefined} isChosen by thread; undefined for all
 */
function residentsOf(data, isChosen) {
  const {residents, threads, timeline} = /** @type {Required<PageData>} */ (data);
  const chosen = isChosen && new Set(threads.process.filter((_, thread) => isChosen[thread]));
  const changes = new Float64Array(timeline.bins + 1);
  residents.process.forEach((process, row) => {
    changes[residents.bin[row]] += !chosen || chosen.has(process) ? residents.kib[row] * 1024 : 0;
  });
  return changes.some(Boolean) ? runningSums(changes).slice(0, -1) : new Float64Array(0);
}
