"use strict";

const ENTRIES_AT_ONCE = 60;

/** The entries behind the part of the chart that is selected. */
class EntryList {
  constructor() {
    this.more = byId("entries-more");
    /** @type {() => void} */
    this.showMore = () => {};
    this.more.addEventListener("click", () => this.showMore());
  }

  /**
   * @param {{lane: Lane, entry: Entry}[]} listed
   * @param {Lane | null} lane the one that was picked
   * @param {Entry | null} picked
   * @param {Clock} clock
   */
  show(listed, lane, picked, clock) {
    listed.sort((a, b) => a.entry.at - b.entry.at);
    const cut = lane?.entries_left_out ? `; ${lane.entries_left_out} more were cut to fit the page` : "";
    const number = `${listed.length} ${listed.length === 1 ? "entry" : "entries"}`;
    byId("entries-title").textContent = `${number} in view${lane ? ` for ${lane.title}` : ""}${cut}`;
    byId("entries-all").hidden = !lane;
    const body = byId("entries");
    body.replaceChildren();
    const showUpTo = (/** @type {number} */ end) => {
      const added = listed.slice(body.children.length, end);
      body.append(...added.map(({ lane, entry }) => entryRow(lane, entry, entry === picked, clock)));
      this.more.hidden = end >= listed.length;
    };
    this.showMore = () => showUpTo(body.children.length + 4 * ENTRIES_AT_ONCE);
    showUpTo(listed.findIndex(({ entry }) => entry === picked) + ENTRIES_AT_ONCE);
    byId("entries-box").scrollTop = everyOne(".picked", body)[0]?.offsetTop ?? 0;
  }
}

/** @param {Entry} entry */
function entryDetail({ at, until, text }) {
  return [until === null ? "" : `for ${duration(until - at)}`, text].filter(Boolean).join(" · ");
}

/**
 * @param {Lane} lane
 * @param {Entry} entry
 * @param {boolean} isPicked
 * @param {Clock} clock
 */
function entryRow(lane, entry, isPicked, clock) {
  const title = make(lane.finding ? "a" : "span", "", lane.finding?.split(":")[0] ?? lane.title);
  if (lane.finding) title.setAttribute("href", `#${lane.finding}`);
  return make(
    "tr",
    isPicked ? "picked" : "",
    make("td", "whole", clock.full(entry.at)),
    make("td", "", title),
    make("td", entry.tone, make("i", "shape"), make("b", "", entry.label), " ", entryDetail(entry)),
    make("td", "", entry.short),
  );
}
