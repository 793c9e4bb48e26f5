"use strict";

/** A group with more lanes starts folded into one row. Findings never do. */
const MOST_LANES_OPEN = 12;
const TICK_PIXELS = 100;
const NAME_END = 14;

/**
 * A period as the address has it.
 * @param {number} from
 * @param {number} to
 */
const zoomText = (from, to) => `${Math.round(from)}_${Math.round(to)}`;

/** The cluster timeline: which lanes and entries are shown, and which are picked. */
class Chart {
  /**
   * @param {ChartData} data
   * @param {Clock} clock
   * @param {Address} address
   */
  constructor(data, clock, address) {
    this.address = address;
    this.data = data;
    this.clock = clock;
    this.lanes = data.groups.flatMap((group) => group.lanes);
    for (const lane of this.lanes) if (lane.rate) lane.entries = binsAsEntries(lane.rate);
    const entries = this.lanes.flatMap((lane) => lane.entries);
    this.earliest = entries.reduce((earliest, entry) => Math.min(earliest, entry.at), data.opening[0]);
    this.latest = entries.reduce((latest, entry) => Math.max(latest, entry.until ?? entry.at), data.to);
    this.view = new View(this.earliest, this.latest, () => {
      address.note({ zoom: zoomText(this.view.from, this.view.to) });
      this.redraw();
    });
    this.folded = new Set(data.groups.filter(({ lanes }) => lanes.length > MOST_LANES_OPEN && !lanes[0].finding));
    this.list = new EntryList();
    this.isDue = false;
    /** @type {Lane | null} */
    this.pickedLane = null;
    /** @type {Entry | null} */
    this.pickedEntry = null;
    /** @type {{group: Group, lane?: Lane, row: HTMLElement, track: HTMLElement}[]} */
    this.rows = data.groups.flatMap((group) => [this.groupRow(group), ...group.lanes.map((lane) => this.laneRow(group, lane))]);
    this.nothing = make("p", "cut", "Nothing matches the filter.");
    byId("lanes").append(...this.rows.map(({ row }) => row), this.nothing);
    this.listen();
  }

  /** @param {Group} group */
  groupRow(group) {
    const cut = group.lanes_left_out > 0 ? ` of ${group.lanes.length + group.lanes_left_out} kept` : "";
    const button = make("button", "", group.title, make("small", "", `${group.lanes.length}${cut}`));
    button.addEventListener("click", () => {
      if (!this.folded.delete(group)) this.folded.add(group);
      this.redraw();
    });
    const track = make("div", "track");
    return { group, track, row: make("div", "row group", button, track) };
  }

  /**
   * @param {Group} group
   * @param {Lane} lane
   */
  laneRow(group, lane) {
    // Generated names differ at their ends, so one that does not fit loses its middle.
    const isName = !lane.title.includes(" ") && lane.title.length > 2 * NAME_END;
    const split = lane.title.length - (isName ? NAME_END : 0);
    const remark = make("small", "", lane.entries_left_out > 0 ? `${lane.entries_left_out} cut` : "");
    const button = make("button", "", make("span", "", lane.title.slice(0, split)), lane.title.slice(split), remark);
    button.title = lane.title;
    button.addEventListener("click", () => {
      if (lane === this.pickedLane) this.pick(null, null);
      else if (lane.finding) this.address.change(this.stateOf(lane.finding));
      else this.pick(lane, null);
    });
    const track = make("div", "track");
    return { group, lane, track, row: make("div", "row lane", button, track) };
  }

  listen() {
    const plot = byId("plot");
    /** @type {[string, string[], () => void][]} a button, its keys and what they do */
    const actions = [
      ["zoom-in", ["+", "="], () => this.view.zoom(2)],
      ["zoom-out", ["-"], () => this.view.zoom(0.5)],
      ["pan-left", ["ArrowLeft"], () => this.view.pan(-0.25)],
      ["pan-right", ["ArrowRight"], () => this.view.pan(0.25)],
      ["zoom-reset", ["0"], () => this.reset()],
      ["zoom-all", [], () => this.view.show(...framed(this.earliest, this.latest))],
      ["entries-all", ["Escape"], () => this.pick(null, null)],
    ];
    for (const [id, , act] of actions) byId(id).addEventListener("click", act);
    plot.addEventListener("keydown", (event) => {
      const action = actions.find(([, keys]) => keys.includes(event.key));
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action[2]();
    });
    plot.addEventListener("click", ({ target }) => {
      const entry = target && entryOfShape.get(target);
      if (entry) this.pick(this.laneOf(entry), entry);
    });
    plot.addEventListener("pointerover", ({ target }) => {
      const entry = target && entryOfShape.get(target);
      if (!entry || !(target instanceof HTMLElement)) return;
      const heading = `${this.clock.withZone(entry.at)} · ${this.laneOf(entry)?.title}`;
      target.title = `${heading}\n${entry.label} ${entryDetail(entry)}`;
    });
    this.view.follow(plot, byId("axis"), byId("brush"));
    addEventListener("resize", () => this.redraw());
  }

  /** @param {Entry} entry */
  laneOf(entry) {
    return this.lanes.find((lane) => lane.entries.includes(entry)) ?? null;
  }

  reset() {
    this.address.change({ at: "", search: "", filter: "", problems: "", zoom: "", lane: "" });
  }

  /**
   * Draws what the address asks for, at once, since what stands below needs the chart's height.
   * @param {Clock} clock
   */
  restore(clock) {
    const { address } = this;
    const own = { zoom: address.get("zoom"), lane: address.get("lane") };
    const state = own.zoom ? own : { ...own, ...this.stateOf(address.get("at")) };
    const [from, to] = state.zoom.split("_").map(Number);
    this.view.place(...(from < to ? /** @type {const} */ ([from, to]) : framed(...this.data.opening)));
    this.pickedLane = (state.lane && this.lanes[Number(state.lane)]) || null;
    if (!this.pickedEntry || !this.pickedLane?.entries.includes(this.pickedEntry)) this.pickedEntry = null;
    this.clock = clock;
    address.note(state);
    this.draw();
  }

  /**
   * @param {Lane | null} lane
   * @param {Entry | null} entry
   */
  pick(lane, entry) {
    this.pickedEntry = entry;
    this.address.change({ lane: lane ? `${this.lanes.indexOf(lane)}` : "" });
  }

  /**
   * The zoom and the lane that show a finding.
   * @param {string} finding its id
   * @returns {Record<string, string>}
   */
  stateOf(finding) {
    const lane = this.lanes.findIndex((lane) => lane.finding === finding);
    if (lane < 0) return {};
    const times = this.lanes[lane].entries.flatMap(({ at, until }) => [at, until ?? at]);
    return { zoom: zoomText(...framed(Math.min(...times), Math.max(...times))), lane: `${lane}` };
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => this.draw());
  }

  /** The lanes that pass the filters, each with its entries that do and are in view. */
  selection() {
    const query = `${this.address.get("search")} ${this.address.get("filter")}`.trim();
    const onlyProblems = this.address.get("problems") !== "";
    /** @type {Map<Lane, Entry[]>} */
    const lanes = new Map();
    for (const { group, lane } of this.rows) {
      if (!lane) continue;
      const passes = (/** @type {Entry} */ { tone, label, text }) =>
        (!onlyProblems || group.is_problem || tone === "bad" || tone === "warn") &&
        (!query || matchesQuery(`${group.title} ${lane.title} ${label} ${text}`.toLowerCase(), query));
      const passing = lane.entries.filter(passes);
      if (passing.length > 0) lanes.set(lane, passing.filter((entry) => isInView(entry, this.view)));
    }
    return { lanes, isSearched: query !== "" };
  }

  draw() {
    this.isDue = false;
    const { view, pickedEntry } = this;
    const pixels = byId("axis").clientWidth;
    const { lanes, isSearched } = this.selection();
    for (const { group, lane, row, track } of this.rows) {
      const isFolded = this.folded.has(group) && !isSearched;
      if (lane) {
        row.hidden = isFolded || !lanes.has(lane);
        row.classList.toggle("picked", lane === this.pickedLane);
        const entries = row.hidden ? [] : (lanes.get(lane) ?? []);
        if (lane.rate) everyOne("small", row)[0].textContent = peakLabel(entries, lane.rate.width);
        const shapes = lane.rate
          ? drawRate(entries, lane.rate.width, view)
          : drawEntries(entries, view, pixels, !lane.finding, pickedEntry);
        track.replaceChildren(...(lane.covered ? drawGaps(lane.covered, view) : []), ...shapes);
      } else {
        row.hidden = !group.lanes.some((lane) => lanes.has(lane));
        row.firstElementChild?.setAttribute("aria-expanded", `${!isFolded}`);
        const entries = isFolded ? group.lanes.flatMap((lane) => lanes.get(lane) ?? []) : [];
        // What is well in one lane must not cover what is not in another.
        const notable = entries.filter(({ tone }) => tone !== "good");
        const rate = group.lanes[0].rate;
        track.replaceChildren(
          ...(rate ? drawRate(notable, rate.width, view) : drawEntries(notable, view, pixels, false, pickedEntry)),
        );
      }
    }
    this.nothing.hidden = lanes.size > 0;
    this.drawAxis(pixels);
    const isListed = (/** @type {Lane} */ lane) => (this.pickedLane ? lane === this.pickedLane : !lane.rate);
    const listed = [...lanes].filter(([lane]) => isListed(lane));
    const entries = listed.flatMap(([lane, entries]) => entries.map((entry) => ({ lane, entry })));
    this.list.show(entries, this.pickedLane, pickedEntry, this.clock);
  }

  /** @param {number} pixels */
  drawAxis(pixels) {
    const { view, clock } = this;
    const ticks = clock.ticks(view.from, view.to, pixels / TICK_PIXELS);
    const hasRoom = (/** @type {{time: number, label: string}} */ { time, label }) =>
      (1 - view.fraction(time)) * pixels > 8 * label.length;
    const labels = ticks.filter(hasRoom).map(({ time, label }) => placed(make("span", "", label), view.fraction(time)));
    byId("axis").replaceChildren(...labels);
    const lines = ticks.map(({ time }) => placed(make("i", ""), view.fraction(time)));
    if (this.data.to >= view.from) lines.push(placed(make("i", "gathered"), view.fraction(this.data.to)));
    byId("grid").replaceChildren(...lines);
    byId("period").textContent = `${duration(view.length)} from ${clock.withZone(view.from)}`;
  }
}
