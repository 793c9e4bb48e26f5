"use strict";

/** Hides the findings, leads and steps that a query does not match. */
class Search {
  constructor() {
    this.items = everyOne(".finding, .lead, .alone .steps > li, .alone tbody tr");
    /** @type {WeakMap<Element, string>} */
    this.texts = new WeakMap();
  }

  /**
   * What it says itself: not the titles of other findings in its chain, and not the lines around its evidence.
   * @param {Element} item
   * @param {string} query
   */
  matches(item, query) {
    if (!this.texts.has(item)) {
      const words = [];
      const walker = document.createTreeWalker(item, NodeFilter.SHOW_ALL, (node) =>
        node instanceof Element && node.matches(".chain, .citation, .drawing, button") ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT,
      );
      while (walker.nextNode()) words.push(walker.currentNode.nodeValue ?? "");
      this.texts.set(item, words.join(" ").toLowerCase());
    }
    return matchesQuery(this.texts.get(item) ?? "", query);
  }

  /** @param {string} query */
  show(query) {
    const found = new Set(query ? this.items.filter((item) => this.matches(item, query)) : this.items);
    // A symptom keeps its causes above it. Without them it would seem to belong to the finding before.
    const shown = new Set(found);
    for (const item of shown) {
      const cause = document.getElementById(item.dataset.cause ?? "");
      if (cause) shown.add(cause);
    }
    for (const item of this.items) {
      item.hidden = !shown.has(item);
      item.classList.toggle("only-cause", !found.has(item));
    }
    for (const step of everyOne(".step")) step.classList.toggle("hit", query !== "" && this.matches(step, query));
    const causes = shown.size > found.size ? " Their causes stay, folded, above them." : "";
    byId("matches").textContent = query && `The search matches ${found.size} of ${this.items.length} below.${causes}`;
  }
}
