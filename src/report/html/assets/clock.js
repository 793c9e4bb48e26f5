"use strict";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Writes times in the zone that the reader chose. */
class Clock {
  /** @param {string} zone */
  constructor(zone) {
    this.zone = zone;
    // Swedish dates are ISO 8601.
    this.dates = new Intl.DateTimeFormat("sv-SE", { timeZone: zone, dateStyle: "short", timeStyle: "medium" });
    this.offsets = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "shortOffset" });
  }

  /**
   * `2024-03-05 15:00:00`
   * @param {number} time
   */
  full(time) {
    return this.dates.format(time);
  }

  /** @param {number} time */
  timeOfDay(time) {
    return this.full(time).slice(-8);
  }

  /** @param {number} time */
  withZone(time) {
    const offset = this.offsets.formatToParts(time).find((part) => part.type === "timeZoneName")?.value ?? "";
    return `${this.full(time)} ${this.zone === "UTC" ? "UTC" : offset.replace("GMT", "UTC")}`;
  }

  /**
   * At most `most` round times within a period, with their labels.
   * @param {number} from
   * @param {number} to
   * @param {number} most
   */
  ticks(from, to, most) {
    const sixtieths = [1, 2, 5, 10, 15, 30];
    const steps = [
      ...sixtieths.map((count) => count * SECOND),
      ...sixtieths.map((count) => count * MINUTE),
      ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
    ];
    const least = (to - from) / Math.max(most, 1);
    const step = steps.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
    const ahead = Date.parse(`${this.full(from).replace(" ", "T")}Z`) - Math.floor(from / SECOND) * SECOND || 0;
    const ticks = [];
    for (let time = Math.ceil((from + ahead) / step) * step - ahead; time <= to; time += step) {
      const [day, clock] = this.full(time).split(" ");
      const isDay = step >= DAY || clock === "00:00:00";
      ticks.push({ time, label: isDay ? day : step < MINUTE ? clock : clock.slice(0, 5) });
    }
    return ticks;
  }
}

/**
 * `5m03s`, as the report's own sentences have it.
 * @param {number} length
 */
function duration(length) {
  const count = (/** @type {number} */ unit, within = Infinity) => Math.floor(((length + SECOND / 2) % within) / unit);
  const padded = (/** @type {number} */ unit, /** @type {number} */ within) => `${count(unit, within)}`.padStart(2, "0");
  if (count(DAY) >= 2) return `${count(DAY)}d${padded(HOUR, DAY)}h`;
  if (count(HOUR) >= 1) return `${count(HOUR)}h${padded(MINUTE, HOUR)}m`;
  return count(MINUTE) >= 1 ? `${count(MINUTE)}m${padded(SECOND, MINUTE)}s` : `${count(SECOND)}s`;
}
