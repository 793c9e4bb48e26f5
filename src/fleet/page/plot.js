"use strict";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const MOST_BARS = 90;
/** @type {[number, string][]} */
const PERIODS = [[HOUR / 60, "minute"], [HOUR / 6, "10 minutes"], [HOUR, "hour"], [6 * HOUR, "6 hours"], [DAY, "day"], [7 * DAY, "7 days"], [30 * DAY, "30 days"]];

/**
 * @param {Element} parent
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 */
function draw(parent, name, attributes, text = "") {
  const element = document.createElementNS(document.querySelector("svg")?.namespaceURI ?? null, name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, String(value)));
  element.textContent = text;
  return parent.appendChild(element);
}

/** Periods of one round length that span some times, and drawings of how many times fall in each. */
class Periods {
  /** @param {number[]} times at least one */
  constructor(times) {
    const earliest = times.reduce((least, time) => Math.min(least, time));
    const latest = times.reduce((most, time) => Math.max(most, time));
    const years = Math.ceil((latest - earliest + 1) / (365 * DAY * MOST_BARS));
    const [length, name] = PERIODS.find(([length]) => latest - earliest < length * MOST_BARS) ?? [years * 365 * DAY, `${years * 365} days`];
    this.length = length;
    this.name = name;
    this.start = Math.floor(earliest / this.length) * this.length;
    this.count = Math.floor((latest - this.start) / this.length) + 1;
  }

  /** @param {number[]} times */
  histogram(times) {
    const counts = Array.from({ length: this.count }, () => 0);
    for (const bar of times.map((time) => Math.floor((time - this.start) / this.length))) if (bar in counts) counts[bar] += 1;
    return counts;
  }

  /** @param {number} bar */
  label(bar) {
    return new Date(this.start + bar * this.length).toISOString().slice(0, this.length < DAY ? 16 : 10).replace("T", " ");
  }

  /**
   * @param {Element} svg
   * @param {number[]} times
   * @param {number[]} chosen those of them that fill their bars
   */
  plot(svg, times, chosen) {
    const [all, some] = [this.histogram(times), this.histogram(chosen)];
    const [left, top, base, most] = [36, 10, 136, Math.max(...all)];
    const width = svg.getBoundingClientRect().width;
    const step = Math.min((width - left) / this.count, 120);
    const labelEvery = Math.ceil(120 / step);
    /** @param {number} count */
    const y = (count) => base - ((base - top) * count) / most;
    svg.replaceChildren();
    for (const count of new Set([0, Math.floor(most / 2), most])) {
      draw(svg, "line", { x1: left, x2: width, y1: y(count), y2: y(count) });
      draw(svg, "text", { x: left - 6, y: y(count) + 4, "text-anchor": "end" }, String(count));
    }
    all.forEach((total, bar) => {
      const [x, hits, group] = [left + bar * step, some[bar], draw(svg, "g", {})];
      draw(group, "title", {}, `From ${this.label(bar)}: ${hits} of ${total}`);
      draw(group, "rect", { class: "all", x, y: y(total), width: step * 0.85, height: base - y(total) });
      draw(group, "rect", { class: "chosen", x, y: y(hits), width: step * 0.85, height: base - y(hits) });
      if (bar % labelEvery === 0 && x + 100 < width) {
        draw(svg, "line", { x1: x, x2: x, y1: base, y2: base + 5 });
        draw(svg, "text", { x, y: base + 17 }, this.label(bar));
      }
    });
  }

  /**
   * @param {Element} cell
   * @param {number[]} times
   */
  sparkline(cell, times) {
    const counts = this.histogram(times);
    const most = Math.max(1, ...counts);
    const svg = draw(cell, "svg", { viewBox: `0 0 ${this.count} ${most}`, preserveAspectRatio: "none", "aria-hidden": "true" });
    draw(svg, "path", { class: "chosen", d: counts.map((count, bar) => `M${bar} ${most}v${-count}h.85v${count}z`).join("") });
  }
}
