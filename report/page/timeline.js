/* exported Timeline */

const TICK_ROOM = 90;
// How far a finger may slip in a tap.
const TAP_SLOP = 10;

// One bar for each bin of time. Dragging or the keys select a span of them.
class Timeline {
  /**
   * @param {TimeScale} scale
   * @param {Update} update
   */
  constructor(scale, update) {
    this.canvas = byId('timeline', HTMLCanvasElement);
    this.zones = byId('zone', HTMLSelectElement);
    this.clear = byId('all-time', HTMLButtonElement);
    this.scale = scale;
    this.clock = new Clock(scale, ZONES[0]);
    /** @type {Bar[]} */
    this.bars = [];
    this.residents = new Float64Array(0);
    this.ratePhrase = '';
    this.isLevel = false;
    this.unit = UNITS.nanoseconds;
    /** @type {Span | undefined} */
    this.selected = undefined;
    // The bin of the selection that the keys move.
    this.movingEnd = 0;
    /** @type {{press: PointerEvent, span: Span} | undefined} It selects only when it is let go. */
    this.drag = undefined;

    byId('timeline-panel', HTMLElement).hidden = false;
    this.zones.append(...ZONES.map(zone => new Option(new Clock(scale, zone).name(), zone)));
    this.zones.hidden = scale.startUnixUs === undefined;
    this.zones.onchange = () => update({zone: this.zones.value});
    this.clear.onclick = this.canvas.ondblclick = () => {
      update({time: undefined});
      this.canvas.focus();
    };
    this.canvas.onkeydown = event => {
      const time = isPlainKey(event) && this.spanAfter(event);
      if (time) {
        event.preventDefault();
        update({time}, 'time');
      }
    };
    this.followPointer(update);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @param {Update} update */
  followPointer(update) {
    const {canvas} = this;
    canvas.onpointerdown = event => {
      if (event.button === 0 && event.isPrimary) {
        canvas.setPointerCapture(event.pointerId);
        this.drag = {press: event, span: this.spanBetween(event, event)};
      }
    };
    canvas.onpointermove = event => {
      if (this.drag) {
        this.drag.span = this.spanBetween(this.drag.press, event);
        this.draw();
      } else {
        this.describe(this.spanBetween(event, event));
      }
    };
    canvas.onpointerup = event => {
      if (this.drag) {
        const {press} = this.drag;
        const [across, down] = [event.screenX - press.screenX, event.screenY - press.screenY].map(Math.abs);
        const isSwipe = event.pointerType === 'touch' && down > Math.max(across, TAP_SLOP);
        this.drag = undefined;
        if (!isSwipe) {
          update({time: this.spanBetween(press, event)});
        }
      }
    };
    // Also after the browser has taken a touch for scrolling.
    canvas.onpointercancel = canvas.onlostpointercapture = () => {
      this.drag = undefined;
      this.draw();
    };
    canvas.onpointerleave = () => this.describe(this.selected);
  }

  /**
   * @param {Bar[]} bars
   * @param {Float64Array} residents by bin, or empty
   * @param {EventSeries} event
   * @param {State} state
   */
  show(bars, residents, {ratePhrase, changes, unit}, {time, zone}) {
    this.bars = bars;
    this.residents = residents;
    this.ratePhrase = ratePhrase;
    this.isLevel = Boolean(changes);
    this.unit = UNITS[unit];
    this.selected = time;
    this.clock = new Clock(this.scale, zone);
    this.zones.value = zone;
    this.clear.hidden = !time;
    this.draw();
  }

  /** @param {number} bin */
  clamped(bin) {
    return Math.min(Math.max(bin, 0), this.scale.bins - 1);
  }

  /**
   * @param {...MouseEvent} events
   * @returns {Span}
   */
  spanBetween(...events) {
    const {fromUs, toUs, binUs, firstBin} = this.scale;
    const {left, width} = this.canvas.getBoundingClientRect();
    const bins = events.map(({clientX}) =>
        this.clamped(Math.floor((fromUs + (clientX - left) / width * (toUs - fromUs)) / binUs) - firstBin));
    return [Math.min(...bins), Math.max(...bins)];
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {Span | undefined} for a key that does not move the selection
   */
  spanAfter({key, shiftKey}) {
    const {bins} = this.scale;
    const leap = Math.ceil(bins / 10);
    /** @type {Record<string, number | undefined>} */
    const steps = {ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -bins, End: bins};
    const step = steps[key];
    if (!step) {
      return undefined;
    }
    const [first, last] = this.selected || [-1, -1];
    const [fixed, moving] = this.movingEnd === first ? [last, first] : [first, last];
    this.movingEnd = this.clamped(moving + step);
    const other = shiftKey ? this.clamped(fixed) : this.movingEnd;
    return [Math.min(other, this.movingEnd), Math.max(other, this.movingEnd)];
  }

  /** @param {number} us */
  xOf(us) {
    const {fromUs, toUs} = this.scale;
    return (us - fromUs) / Math.max(toUs - fromUs, 1) * this.canvas.clientWidth;
  }

  // One sample in a sliver of time is a huge rate, which must not flatten the other bars.
  peak() {
    const longest = Math.max(...this.bars.map(bar => bar.recordedUs));
    const highest = (/** @type {Bar[]} */ bars) => Math.max(0, ...bars.map(bar => bar.rate));
    const least = this.isLevel ? 0 : longest / 10;
    return highest(this.bars.filter(bar => bar.recordedUs >= least)) || highest(this.bars);
  }

  /** @param {Span | undefined} span */
  describe(span) {
    const [first, last] = span || [0, this.scale.bins - 1];
    const [from, to] = timesOf(this.scale, [first, last]);
    const bars = this.bars.slice(first, last + 1);
    const recordedUs = bars.reduce((sum, bar) => sum + bar.recordedUs, 0);
    const mean = bars.reduce((sum, bar) => sum + bar.rate * bar.recordedUs, 0) / recordedUs;
    const format = this.isLevel ? this.unit.format : this.unit.formatRate;
    const rate = `${format(this.isLevel ? this.bars[last].rate : mean)} ${this.ratePhrase}`;
    byId('when', HTMLElement).textContent = this.clock.describe(from, to);
    byId('rate', HTMLElement).textContent = recordedUs === 0 ? 'not recorded' : joinFacts([
      span ? rate : `${rate}, peak ${format(this.peak())}`,
      recordedUs < 0.99 * (to - from) ? `${formatTime(recordedUs)} recorded` : '',
    ]);
    const sizes = this.residents.slice(first, last + 1).filter(Boolean);
    const resident = byId('resident', HTMLElement);
    resident.hidden = this.residents.length === 0;
    resident.textContent = `${UNITS.bytes.format(sizes[sizes.length - 1] || 0)} resident` +
        (span ? '' : `, peak ${UNITS.bytes.format(Math.max(0, ...sizes))}`);
  }

  /**
   * A line with a scale of its own, from 0 to its peak.
   * @param {CanvasRenderingContext2D} context
   */
  drawResidents(context) {
    const {clientHeight} = this.canvas;
    const peak = Math.max(0, ...this.residents);
    context.beginPath();
    this.residents.forEach((bytes, bin) => {
      if (bytes > 0) {
        const [left, right] = timesOf(this.scale, [bin, bin]).map(us => this.xOf(us));
        const y = clientHeight - 1 - bytes / peak * (clientHeight - 3);
        context[this.residents[bin - 1] > 0 ? 'lineTo' : 'moveTo'](left, y);
        context.lineTo(right, y);
      }
    });
    context.globalAlpha = 1;
    context.lineWidth = 1.5;
    context.strokeStyle = themeColour('resident');
    context.stroke();
  }

  draw() {
    const {clientWidth, clientHeight} = this.canvas;
    const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
    const selected = this.drag ? this.drag.span : this.selected;
    const [first, last] = selected || [0, this.scale.bins - 1];
    const peak = this.peak();
    // The canvas's own background is hatched, and stays in sight where nothing was recorded.
    context.fillStyle = themeColour('panel');
    for (const [from, to] of unionOf(this.bars.flatMap(bar => bar.recorded))) {
      context.fillRect(this.xOf(from), 0, this.xOf(to) - this.xOf(from), clientHeight);
    }
    if (selected) {
      const [left, right] = timesOf(this.scale, selected).map(us => this.xOf(us));
      context.fillStyle = themeColour('wash');
      context.fillRect(left, 0, Math.max(right - left, 1), clientHeight);
    }
    for (const measure of /** @type {const} */ (['rate', 'matchedRate'])) {
      const strength = measure === 'rate' ? 0.55 : 1;
      context.fillStyle = themeColour(measure === 'rate' ? 'accent' : 'match');
      this.bars.forEach((bar, bin) => {
        const height = bar[measure] > 0 ? Math.max(bar[measure] / peak * (clientHeight - 4), 1) : 0;
        context.globalAlpha = bin >= first && bin <= last ? strength : strength / 3;
        for (const [left, right] of bar.recorded.map(span => span.map(us => this.xOf(us)))) {
          const width = right - left > 4 ? right - left - 1 : Math.max(right - left, 1);
          context.fillRect(left, clientHeight - height, width, height);
        }
      });
    }
    this.drawResidents(context);
    this.drawAxis();
    this.describe(selected);
  }

  drawAxis() {
    const {clientWidth} = this.canvas;
    const apartUs = (this.scale.toUs - this.scale.fromUs) * TICK_ROOM / Math.max(clientWidth, TICK_ROOM);
    const ticks = this.clock.ticks(apartUs).filter(({us}) => this.xOf(us) < clientWidth - TICK_ROOM * 0.7);
    byId('axis', HTMLElement).replaceChildren(...ticks.map(({us, label}) => {
      const tick = make('span', label);
      tick.style.left = `${this.xOf(us)}px`;
      return tick;
    }));
  }
}
