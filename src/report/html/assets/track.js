"use strict";

// Draws one lane's part of the period in view. The types are those of chart/mod.rs.

/**
 * @typedef {{at: number, until: number | null, tone: string, label: string, text: string, short: string,
 *   count?: number}} Entry
 * @typedef {{width: number, bins: [number, number][]}} Rate
 * @typedef {{title: string, covered: [number, number][] | null, entries: Entry[], entries_left_out: number,
 *   rate: Rate | null, finding: string | null}} Lane
 * @typedef {{title: string, is_problem: boolean, lanes: Lane[], lanes_left_out: number}} Group
 * @typedef {{opening: [number, number], to: number, groups: Group[]}} ChartData
 */

/** A bar narrower than this has no room for its label. */
const LABEL_PIXELS = 56;

/** @type {WeakMap<EventTarget, Entry>} */
const entryOfShape = new WeakMap();

/**
 * @param {Entry} entry
 * @param {View} view
 */
const isInView = (entry, view) => entry.at <= view.to && (entry.until ?? entry.at) >= view.from;

/**
 * @param {Entry[]} entries
 * @param {View} view
 * @param {number} pixels the track's width
 * @param {boolean} isLabelled
 * @param {Entry | null} picked
 */
function drawEntries(entries, view, pixels, isLabelled, picked) {
  const taken = new Set();
  return entries.flatMap((entry) => {
    const [left, right] = [entry.at, entry.until ?? entry.at].map((time) => view.fraction(time));
    // What would only hide its like is not drawn. The list still has it.
    const spot = `${entry.tone} ${Math.round((left * pixels) / 2)} ${Math.round((right * pixels) / 2)}`;
    if (taken.has(spot) && entry !== picked) return [];
    taken.add(spot);
    const width = (Math.min(right, 1) - Math.max(left, 0)) * pixels;
    const shape =
      (right - left) * pixels < 4
        ? placed(make("i", `mark ${entry.tone}`), left)
        : placed(make("span", `bar ${entry.tone}`, isLabelled && width > LABEL_PIXELS ? entry.label : ""), left, right);
    shape.classList.toggle("picked", entry === picked);
    entryOfShape.set(shape, entry);
    return [shape];
  });
}

/**
 * Hatches the time that no log covers.
 * @param {[number, number][]} covered
 * @param {View} view
 */
function drawGaps(covered, view) {
  const edges = [-Infinity, ...covered.flat(), Infinity].map((time) => view.fraction(time));
  return edges.flatMap((left, position) => {
    const right = edges[position + 1];
    return position % 2 === 0 && left < 1 && right > 0 ? [placed(make("i", "hatch"), left, right)] : [];
  });
}

/**
 * A histogram, scaled to its own peak in view.
 * @param {Entry[]} bins
 * @param {number} width of a bin
 * @param {View} view
 */
function drawRate(bins, width, view) {
  const peak = peakOf(bins);
  return bins.map((bin) => {
    const column = placed(make("i", "bin"), view.fraction(bin.at), view.fraction(bin.at + width));
    column.style.height = `${8 + (82 * (bin.count ?? 0)) / peak}%`;
    entryOfShape.set(column, bin);
    return column;
  });
}

/** @param {Entry[]} bins */
const peakOf = (bins) => bins.reduce((peak, bin) => Math.max(peak, bin.count ?? 0), 0);

/**
 * @param {Entry[]} bins
 * @param {number} width of a bin
 */
const peakLabel = (bins, width) => `≤${peakOf(bins)}/${width === MINUTE ? "min" : duration(width)}`;

/**
 * @param {Rate} rate
 * @returns {Entry[]}
 */
function binsAsEntries({ width, bins }) {
  return bins.map(([at, count]) => {
    const label = `${count} error ${count === 1 ? "line" : "lines"}`;
    return { at, until: at + width, tone: "note", label, text: "", short: "", count };
  });
}
