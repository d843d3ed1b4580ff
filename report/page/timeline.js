/* exported Timeline */

const AXIS_HEIGHT = 16;

// One bar for each bin of time. Dragging or the arrow keys select a span of them.
class Timeline {
  /**
   * @param {TimeScale} scale
   * @param {() => void} onSelect
   */
  constructor(scale, onSelect) {
    this.canvas = byId('timeline', HTMLCanvasElement);
    this.scale = scale;
    /** @type {Span | undefined} Where the selection began and where it ends, in either order. */
    this.ends = undefined;
    this.unit = '';
    this.all = new Float64Array(scale.bins);
    this.matched = new Float64Array(scale.bins);

    byId('timeline-panel', HTMLElement).hidden = false;
    this.canvas.onpointerdown = event => {
      this.canvas.setPointerCapture(event.pointerId);
      this.ends = [this.binAt(event), this.binAt(event)];
      this.draw();
    };
    this.canvas.onpointermove = event => {
      if (this.ends && this.canvas.hasPointerCapture(event.pointerId)) {
        this.ends[1] = this.binAt(event);
        this.draw();
      }
    };
    this.canvas.onlostpointercapture = onSelect;
    this.canvas.ondblclick = () => {
      this.ends = undefined;
      onSelect();
    };
    this.canvas.onkeydown = event => {
      if (event.key === 'ArrowLeft' || event.key === 'ArrowRight') {
        event.preventDefault();
        const bin = this.ends ? this.clamped(this.ends[1] + (event.key === 'ArrowLeft' ? -1 : 1)) : 0;
        this.ends = [this.ends && event.shiftKey ? this.ends[0] : bin, bin];
        onSelect();
      }
    };
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @returns {Span} */
  span() {
    return this.ends ? [Math.min(...this.ends), Math.max(...this.ends)] : [0, this.scale.bins - 1];
  }

  describe() {
    const [first, last] = this.span();
    return this.ends ? `${this.timeOf(first)} to ${this.timeOf(last + 1)}` : '';
  }

  /** @param {number} bin */
  timeOf(bin) {
    const {binUs, firstBin, bins} = this.scale;
    const seconds = (firstBin + bin) * binUs / 1e6;
    if ((firstBin + bins) * binUs < 300e6 || binUs < 1e6) {
      return `${seconds} s`;
    }
    const sixtieths = [Math.floor(seconds / 60) % 60, seconds % 60].map(n => `${n}`.padStart(2, '0'));
    return [Math.floor(seconds / 3600), ...sixtieths].join(':');
  }

  /** @param {number} bin */
  clamped(bin) {
    return Math.min(Math.max(bin, 0), this.scale.bins - 1);
  }

  /** @param {MouseEvent} event */
  binAt(event) {
    return this.clamped(Math.floor(event.offsetX / this.canvas.clientWidth * this.scale.bins));
  }

  draw() {
    const {clientWidth, clientHeight} = this.canvas;
    const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
    const step = clientWidth / this.scale.bins;
    const floor = clientHeight - AXIS_HEIGHT;
    const peak = Math.max(...this.all);
    const [first, last] = this.span();
    if (this.ends) {
      context.fillStyle = themeColour('wash');
      context.fillRect(first * step, 0, Math.max((last - first + 1) * step, 1), clientHeight);
    }
    for (const bars of [this.all, this.matched]) {
      context.fillStyle = themeColour(bars === this.all ? 'accent' : 'match');
      bars.forEach((weight, bin) => {
        const height = weight > 0 ? Math.max(weight / peak * (floor - 4), 1) : 0;
        const strength = bars === this.all ? 0.55 : 1;
        context.globalAlpha = bin >= first && bin <= last ? strength : strength / 3;
        context.fillRect(bin * step, floor - height, step > 4 ? step - 1 : Math.max(step, 1), height);
      });
    }
    context.globalAlpha = 1;
    context.fillStyle = themeColour('faint');
    context.font = fontOfSize(10.5);
    const note = `peak: ${(peak / this.scale.binUs).toFixed(2)} ${this.unit}`;
    const noteLeft = clientWidth - context.measureText(note).width - 6;
    context.fillText(note, noteLeft, floor + AXIS_HEIGHT / 2);
    const every = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600].find(bins => bins * step >= 64) || 1200;
    for (let bin = 0; bin * step < noteLeft - 56; bin += every) {
      context.fillRect(bin * step, floor, 1, 5);
      context.fillText(this.timeOf(bin), bin * step + 4, floor + AXIS_HEIGHT / 2);
    }
  }
}
