/* exported barsOf, timesOf */

/**
 * Where a span of bins starts and ends, in microseconds. The outermost bins may be cut short.
 * @param {TimeScale} scale
 * @param {Span} span
 * @returns {[number, number]}
 */
function timesOf({binUs, firstBin, fromUs, toUs}, [first, last]) {
  return [Math.max((firstBin + first) * binUs, fromUs), Math.min((firstBin + last + 1) * binUs, toUs)];
}

/**
 * Cuts the spans in which a recording ran at the edges of the bins.
 * @param {TimeScale} scale
 * @param {Recording} recording
 */
function piecesOf(scale, {startUs, endUs}) {
  const pieces = [];
  for (let span = 0; span < startUs.length; ++span) {
    const first = Math.max(Math.floor(startUs[span] / scale.binUs) - scale.firstBin, 0);
    const end = Math.min(Math.ceil(endUs[span] / scale.binUs) - scale.firstBin, scale.bins);
    for (let bin = first; bin < end; ++bin) {
      const [from, to] = timesOf(scale, [bin, bin]);
      pieces.push({bin, from: Math.max(from, startUs[span]), to: Math.min(to, endUs[span])});
    }
  }
  return pieces.filter(piece => piece.to > piece.from);
}

/**
 * Adds what one recording measured to the bars, as amounts.
 * @param {Bar[]} bars
 * @param {TimeScale} scale
 * @param {Recording} recording
 * @param {Map<number, [number, number]>} amounts by bin: of all its rows, and of those that match
 */
function addRecording(bars, scale, recording, amounts) {
  const pieces = piecesOf(scale, recording);
  /** @type {Map<number, number>} By bin: the time that its rows were gathered in. */
  const held = new Map();
  if (recording.held) {
    const {bin, us} = recording.held;
    bin.forEach((key, index) => held.set(key, us[index]));
  } else {
    pieces.forEach(({bin, from, to}) => held.set(bin, (held.get(bin) || 0) + to - from));
  }
  for (const {bin, from, to} of pieces) {
    // A chunk that straddles two bins has its rows in one, and its rate in both.
    const home = [bin, bin + 1, bin - 1].find(candidate => held.get(candidate));
    if (home !== undefined) {
      const [all, matched] = amounts.get(home) || [0, 0];
      const part = (to - from) / Number(held.get(home));
      bars[bin].rate += all * part;
      bars[bin].matchedRate += matched * part;
      bars[bin].recorded.push([from, to]);
    }
  }
}

/** @param {[number, number][]} spans */
function unionOf(spans) {
  /** @type {[number, number][]} */
  const union = [];
  for (const [from, to] of spans.sort((a, b) => a[0] - b[0])) {
    const last = union[union.length - 1];
    if (last && from <= last[1]) {
      last[1] = Math.max(last[1], to);
    } else {
      union.push([from, to]);
    }
  }
  return union;
}

/**
 * A bar is the mean over the part of its bin that was recorded, so a partial second makes no dip.
 * Recordings that ran side by side add up.
 * @param {Stacks} stacks
 * @param {Rows} rows
 * @param {Uint8Array | undefined} isChosen by thread; undefined for all
 * @param {Uint8Array | undefined} found by node: whether its stack matches the search
 */
function barsOf(stacks, rows, isChosen, found) {
  const {timeline: scale, threads, processes} = /** @type {Required<PageData>} */ (stacks.data);
  const recordingOf = threads.process.map(process => processes.recording[process]);
  /** @type {Map<number, [number, number]>[]} */
  const amounts = scale.recordings.map(() => new Map());
  stacks.forEachRow(rows, (row, node) => {
    if (!isChosen || isChosen[rows.thread[row]]) {
      const byBin = amounts[recordingOf[rows.thread[row]]];
      const sums = byBin.get(rows.bin[row]) || [0, 0];
      byBin.set(rows.bin[row], sums);
      sums[0] += rows.amount[row];
      sums[1] += found ? rows.amount[row] * found[node] : 0;
    }
  });
  /** @type {Bar[]} */
  const bars =
      Array.from({length: scale.bins}, () => ({rate: 0, matchedRate: 0, recorded: [], recordedUs: 0}));
  const wanted = isChosen ? recordingOf.filter((_, thread) => isChosen[thread]) : scale.recordings.keys();
  for (const id of new Set(wanted)) {
    addRecording(bars, scale, scale.recordings[id], amounts[id]);
  }
  for (const bar of bars) {
    bar.recorded = unionOf(bar.recorded);
    bar.recordedUs = bar.recorded.reduce((sum, [from, to]) => sum + to - from, 0);
    bar.rate /= bar.recordedUs || 1;
    bar.matchedRate /= bar.recordedUs || 1;
  }
  return bars;
}
