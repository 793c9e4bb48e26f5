"use strict";

const SHORTEST_VIEW = 5 * SECOND;
/** Keeps the first and the last mark off the edges. */
const VIEW_MARGIN = 0.03;
const LEAST_DRAG_PIXELS = 5;

/**
 * A period with its margins.
 * @param {number} from
 * @param {number} to
 * @returns {[number, number]}
 */
function framed(from, to) {
  const margin = Math.max((to - from) * VIEW_MARGIN, SHORTEST_VIEW);
  return [from - margin, to + margin];
}

/** The period that the chart shows, and the gestures that change it. */
class View {
  /**
   * @param {number} earliest
   * @param {number} latest
   * @param {() => void} changed
   */
  constructor(earliest, latest, changed) {
    const margin = Math.max((latest - earliest) * VIEW_MARGIN, MINUTE);
    this.earliest = this.from = earliest - margin;
    this.latest = this.to = latest + margin;
    this.changed = changed;
  }

  get length() {
    return this.to - this.from;
  }

  /**
   * Where a time lies, from 0 at the left edge to 1 at the right.
   * @param {number} time
   */
  fraction(time) {
    return (time - this.from) / this.length;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  place(from, to) {
    const length = Math.min(Math.max(to - from, SHORTEST_VIEW), this.latest - this.earliest);
    this.from = Math.min(Math.max((from + to - length) / 2, this.earliest), this.latest - length);
    this.to = this.from + length;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    this.place(from, to);
    this.changed();
  }

  /**
   * @param {number} factor above 1 zooms in
   * @param {number} [pivot] the fraction that stays put
   */
  zoom(factor, pivot = 0.5) {
    const length = Math.max(this.length / factor, SHORTEST_VIEW);
    const from = this.from + (this.length - length) * pivot;
    this.show(from, from + length);
  }

  /** @param {number} fraction */
  pan(fraction) {
    this.show(this.from + this.length * fraction, this.to + this.length * fraction);
  }

  /**
   * A drag zooms to what it covers, or pans with Shift or on the axis. The wheel alone still scrolls the page.
   * @param {HTMLElement} plot
   * @param {HTMLElement} axis
   * @param {HTMLElement} brush
   */
  follow(plot, axis, brush) {
    const fractionAt = (/** @type {MouseEvent} */ event) =>
      (event.clientX - axis.getBoundingClientRect().left) / axis.clientWidth;
    const onWheel = (/** @type {WheelEvent} */ event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 300), fractionAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / axis.clientWidth);
      else return;
      event.preventDefault();
    };
    plot.addEventListener("wheel", onWheel, { passive: false });
    plot.addEventListener("pointerdown", (down) => {
      const track = down.target instanceof Element && down.target.closest(".track");
      if (!track || down.button !== 0) return;
      const pans = down.shiftKey || track === axis;
      const start = fractionAt(down);
      let last = start;
      const drag = new AbortController();
      const onMove = (/** @type {PointerEvent} */ move) => {
        if (last === start && Math.abs(move.clientX - down.clientX) < LEAST_DRAG_PIXELS) return;
        plot.setPointerCapture(down.pointerId);
        const now = fractionAt(move);
        if (pans) this.pan(last - now);
        else placed(brush, Math.min(start, now), Math.max(start, now)).hidden = false;
        last = now;
      };
      const onEnd = (/** @type {PointerEvent} */ end) => {
        drag.abort();
        const [from, to] = [start, last].map((fraction) => this.from + this.length * fraction).sort((a, b) => a - b);
        if (!brush.hidden && end.type === "pointerup") this.show(from, to);
        brush.hidden = true;
      };
      addEventListener("pointermove", onMove, drag);
      addEventListener("pointerup", onEnd, drag);
      addEventListener("pointercancel", onEnd, drag);
    });
  }
}
