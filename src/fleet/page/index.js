// Sorts, filters and plots the tables of a batch's index page. The filters live in the address, so a link keeps them.
(() => {
  "use strict";

  const HOUR = 3_600_000;
  const DAY = 24 * HOUR;
  const MOST_BARS = 90;
  /** @type {[number, string][]} */
  const PERIODS = [[HOUR / 60, "minute"], [HOUR / 6, "10 minutes"], [HOUR, "hour"], [6 * HOUR, "6 hours"], [DAY, "day"], [7 * DAY, "7 days"], [30 * DAY, "30 days"]];

  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  /** @param {string} id */
  const rowsOf = (id) => /** @type {HTMLTableRowElement[]} */ ([...document.querySelectorAll(`#${id} tbody tr`)]);

  const form = /** @type {HTMLFormElement} */ (byId("filters"));
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
  const signatureRows = rowsOf("signatures");
  const signatureNames = signatureRows.map((row) => row.querySelector(".name")?.textContent ?? "");

  const cases = rowsOf("cases").map((row) => {
    const signatures = (row.dataset.signatures ?? "").split(" ").filter(Boolean);
    const hasFault = row.dataset.faults !== "0";
    const isQuiet = !hasFault && row.dataset.result !== "failed";
    return {
      row,
      signatures,
      at: Number(row.dataset.at),
      text: [row.textContent, ...signatures.map((number) => signatureNames[Number(number)])].join(" ").toLowerCase(),
      tags: [row.dataset.result, hasFault && "fault", row.dataset.unresolved !== "0" && "unresolved", isQuiet && "quiet"],
    };
  });
  /** @typedef {(typeof cases)[number]} Case */

  const dated = cases.filter((one) => Number.isFinite(one.at));
  const earliest = dated.reduce((least, one) => Math.min(least, one.at), Infinity);
  const latest = dated.reduce((most, one) => Math.max(most, one.at), -Infinity);
  const years = Math.ceil((latest - earliest + 1) / (365 * DAY * MOST_BARS));
  const [period, periodName] = PERIODS.find(([length]) => latest - earliest < length * MOST_BARS) ?? [years * 365 * DAY, `${years * 365} days`];
  const start = Math.floor(earliest / period) * period;
  const bars = dated.length ? Math.floor((latest - start) / period) + 1 : 0;

  /** How many of these cases fall in each period. @param {Case[]} some */
  function histogram(some) {
    const counts = Array.from({ length: bars }, () => 0);
    for (const one of some.filter((each) => Number.isFinite(each.at))) {
      const bar = Math.floor((one.at - start) / period);
      counts[bar] = (counts[bar] ?? 0) + 1;
    }
    return counts;
  }

  /** @param {number} bar */
  const labelOf = (bar) => new Date(start + bar * period).toISOString().slice(0, period < DAY ? 16 : 10).replace("T", " ");

  /**
   * @param {Element} parent
   * @param {string} name
   * @param {Record<string, string | number>} attributes
   */
  function draw(parent, name, attributes, text = "") {
    const element = document.createElementNS(byId("plot").namespaceURI, name);
    Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, String(value)));
    element.textContent = text;
    return parent.appendChild(element);
  }

  /**
   * @param {Case[]} chosen
   * @param {string} meaning
   */
  function plot(chosen, meaning) {
    const svg = byId("plot");
    const [all, some] = [histogram(dated), histogram(chosen)];
    const [left, top, base, most] = [36, 10, 136, Math.max(...all)];
    const width = svg.getBoundingClientRect().width;
    const step = Math.min((width - left) / bars, 120);
    const labelEvery = Math.ceil(120 / step);
    /** @param {number} count */
    const y = (count) => base - ((base - top) * count) / most;
    svg.replaceChildren();
    for (const count of new Set([0, Math.floor(most / 2), most])) {
      draw(svg, "line", { x1: left, x2: width, y1: y(count), y2: y(count) });
      draw(svg, "text", { x: left - 6, y: y(count) + 4, "text-anchor": "end" }, String(count));
    }
    all.forEach((total, bar) => {
      const [x, hits, group] = [left + bar * step, some[bar] ?? 0, draw(svg, "g", {})];
      draw(group, "title", {}, `From ${labelOf(bar)}: ${hits} of ${total}`);
      draw(group, "rect", { class: "all", x, y: y(total), width: step * 0.85, height: base - y(total) });
      draw(group, "rect", { class: "chosen", x, y: y(hits), width: step * 0.85, height: base - y(hits) });
      if (bar % labelEvery === 0 && x + 100 < width) {
        draw(svg, "line", { x1: x, x2: x, y1: base, y2: base + 5 });
        draw(svg, "text", { x, y: base + 17 }, labelOf(bar));
      }
    });
    const undated = cases.length > dated.length ? ` Not drawn: ${cases.length - dated.length} without a date.` : "";
    byId("plot-legend").textContent = `Cases gathered per ${periodName}. The filled lower part of each bar is those ${meaning}.${undated}`;
  }

  function drawSparklines() {
    const members = signatureRows.map(() => /** @type {Case[]} */ ([]));
    dated.forEach((one) => one.signatures.forEach((number) => members[Number(number)]?.push(one)));
    signatureRows.forEach((row, number) => {
      const counts = histogram(members[number] ?? []);
      const most = Math.max(1, ...counts);
      const svg = draw(row.lastElementChild ?? row, "svg", { viewBox: `0 0 ${bars} ${most}`, preserveAspectRatio: "none", "aria-hidden": "true" });
      draw(svg, "path", { class: "chosen", d: counts.map((count, bar) => `M${bar} ${most}v${-count}h.85v${count}z`).join("") });
    });
  }

  /** @param {string} name */
  const valueOf = (name) => fields.find((field) => field.name === name)?.value ?? "";

  function filter() {
    const [signature, version, show] = [valueOf("signature"), valueOf("version"), valueOf("show")];
    const words = valueOf("text").toLowerCase().split(/\s+/);
    for (const one of cases) {
      one.row.hidden = !(
        words.every((word) => one.text.includes(word)) &&
        (!signature || one.signatures.includes(signature)) &&
        (!version || one.row.dataset.version === version) &&
        (!show || one.tags.includes(show))
      );
    }
    const shown = cases.filter((one) => !one.row.hidden);
    const present = new Set(shown.flatMap((one) => one.signatures));
    for (const row of signatureRows) {
      row.hidden = !present.has(row.dataset.signature ?? "");
      row.setAttribute("aria-current", String(row.dataset.signature === signature));
    }
    byId("matching").textContent = `${shown.length} of ${cases.length} cases`;
    if (bars && fields.some((field) => field.value)) {
      plot(shown, "that match the filters");
    } else if (bars) {
      plot(cases.filter((one) => one.tags.includes("fault")), "with a fault");
    }
  }

  function readAddress() {
    // Any other fragment is a link within the page.
    if (!location.hash || location.hash.includes("=")) {
      const parameters = new URLSearchParams(location.hash.slice(1));
      fields.forEach((field) => (field.value = parameters.get(field.name) ?? ""));
    }
    filter();
  }

  function writeAddress() {
    const parameters = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
    history.replaceState(null, "", `#${parameters.toString()}`);
    filter();
  }

  /** @param {HTMLTableCellElement} heading */
  function sortBy(heading) {
    const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
    const current = heading.getAttribute("aria-sort");
    const isDescending = current ? current === "ascending" : heading.classList.contains("number");
    table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    const collator = new Intl.Collator("en", { numeric: true });
    const keyed = rowsOf(table.id).map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: cell?.dataset.sort ?? cell?.textContent ?? "" };
    });
    keyed.sort((a, b) => collator.compare(a.key, b.key) * (isDescending ? -1 : 1));
    keyed.forEach(({ row }) => row.parentElement?.append(row));
  }

  for (const heading of document.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
  form.hidden = false;
  byId("over-time").hidden = !bars;
  form.addEventListener("input", writeAddress);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    fields.forEach((field) => (field.value = ""));
    writeAddress();
  });
  window.addEventListener("hashchange", readAddress);
  window.addEventListener("resize", filter);
  if (bars > 1) {
    drawSparklines();
  }
  readAddress();
})();
