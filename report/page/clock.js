/* exported Clock, ZONES */

// The reader's own zone, UTC, and the time since the start.
const ZONES = ['local', 'utc', 'elapsed'];
const SECOND_US = 1e6;
const HOUR_US = 3600 * SECOND_US;
const DAY_US = 24 * HOUR_US;
const TICK_STEPS_US = [
  ...[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30].map(seconds => Math.round(seconds * SECOND_US)),
  ...[1, 2, 5, 10, 15, 30].map(minutes => minutes * 60 * SECOND_US),
  ...[1, 2, 3, 6, 12, 24, 48].map(hours => hours * HOUR_US),
];

/** @param {number} number */
function twoDigits(number) {
  return `${number}`.padStart(2, '0');
}

// Words the times of a timeline in one of the ZONES.
class Clock {
  /**
   * @param {TimeScale} scale
   * @param {string} zone
   */
  constructor(scale, zone) {
    this.scale = scale;
    this.zone = scale.startUnixUs === undefined ? 'elapsed' : zone;
    this.startUs = this.zone === 'elapsed' ? 0 : scale.startUnixUs || 0;
  }

  /** @param {number} us */
  offsetAt(us) {
    return this.zone === 'local' ? -new Date((this.startUs + us) / 1e3).getTimezoneOffset() * 60e6 : 0;
  }

  /** @param {number} us */
  nameOfOffset(us) {
    const offset = this.offsetAt(us);
    const minutes = Math.round(Math.abs(offset) / 60e6);
    const hours = `${Math.floor(minutes / 60)}${minutes % 60 ? `:${twoDigits(minutes % 60)}` : ''}`;
    return offset === 0 ? 'UTC' : `UTC${offset < 0 ? '-' : '+'}${hours}`;
  }

  // Two where daylight saving begins or ends within the timeline.
  offsetNames() {
    return [...new Set([this.scale.fromUs, this.scale.toUs].map(us => this.nameOfOffset(us)))];
  }

  name() {
    if (this.zone === 'local') {
      return `Local time (${this.offsetNames().join(', then ')})`;
    }
    return this.zone === 'utc' ? 'UTC' : 'Since the start';
  }

  /**
   * "2026-03-14" and "09:26:53.580".
   * @param {number} us
   */
  dateAndTime(us) {
    const text = new Date(Math.floor((this.startUs + us + this.offsetAt(us)) / 1e3)).toISOString();
    return [text.slice(0, 10), text.slice(11, 23)];
  }

  /** @param {number} us */
  elapsed(us) {
    if (this.scale.toUs < 300 * SECOND_US || this.scale.binUs < SECOND_US) {
      return `${Number((us / SECOND_US).toFixed(2))} s`;
    }
    const seconds = Math.ceil(us / SECOND_US);
    const sixtieths = [Math.floor(seconds / 60) % 60, seconds % 60].map(twoDigits);
    return [Math.floor(seconds / 3600), ...sixtieths].join(':');
  }

  /**
   * @param {number} fromUs
   * @param {number} toUs
   */
  describe(fromUs, toUs) {
    if (this.zone === 'elapsed') {
      return `${this.elapsed(fromUs)} to ${this.elapsed(toUs)}`;
    }
    const length = Math.min(this.scale.binUs, toUs - fromUs) < SECOND_US ? 11 : 8;
    const [from, to] = [fromUs, toUs].map(us => {
      const [date, time] = this.dateAndTime(us);
      const offset = this.offsetNames().length > 1 ? ` ${this.nameOfOffset(us)}` : '';
      return {date, time: time.slice(0, length) + offset};
    });
    return `${from.date} ${from.time} to ${to.date === from.date ? '' : `${to.date} `}${to.time}`;
  }

  /**
   * @param {number} us
   * @param {number} stepUs between two ticks
   */
  tickLabel(us, stepUs) {
    if (this.zone === 'elapsed') {
      return this.elapsed(us);
    }
    const [date, time] = this.dateAndTime(us);
    if (stepUs >= 60 * SECOND_US) {
      return time.startsWith('00:00') ? date : time.slice(0, 5);
    }
    return time.slice(0, stepUs < SECOND_US ? 11 : 8);
  }

  /**
   * Round times of this clock, no closer than `apartUs`.
   * @param {number} apartUs
   */
  ticks(apartUs) {
    const {fromUs, toUs, binUs} = this.scale;
    const least = Math.max(apartUs, Math.min(binUs, SECOND_US));
    const step = TICK_STEPS_US.find(us => us >= least) || Math.ceil(least / DAY_US) * DAY_US;
    const ticks = [];
    const shift = this.offsetAt(fromUs);
    const late = ((this.startUs + fromUs + shift) % step + step) % step;
    for (let even = fromUs + (step - late) % step; even < toUs; even += step) {
      // After the clocks change, the round times are elsewhere.
      const us = even + (shift - this.offsetAt(even)) % step;
      ticks.push({us, label: this.tickLabel(us, step)});
    }
    return ticks;
  }
}
