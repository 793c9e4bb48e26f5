// Sorts, filters and plots the tables of a batch's index page, as its address says.
(() => {
  "use strict";

  const FILTERS = ["text", "signature", "version", "show", "from", "to"];

  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  /** @param {string} selector */
  const rowsOf = (selector) => /** @type {HTMLTableRowElement[]} */ ([...document.querySelectorAll(`${selector} tbody tr`)]);

  const signatureRows = new Map(rowsOf(".signatures").map((row) => [row.dataset.signature ?? "", row]));
  const cases = rowsOf("#cases").map((row) => {
    const signatures = (row.dataset.signatures ?? "").split(" ").filter(Boolean);
    const told = signatures.map((key) => signatureRows.get(key)?.cells[0].textContent);
    const text = [row.textContent, ...told].join(" ").toLowerCase();
    return { row, signatures, text, at: Number(row.dataset.at), tags: (row.dataset.tags ?? "").split(" ") };
  });
  /** @typedef {(typeof cases)[number]} Case */
  const tables = [...document.querySelectorAll("table")].map((table) => ({ table, rows: rowsOf(`#${table.id}`), order: "" }));

  /** @param {Case[]} some */
  const timesOf = (some) => some.map((one) => one.at).filter(Number.isFinite);

  /**
   * The plot spans only the cases that are shown, so that one old case does not flatten the rest.
   * @param {Case[]} shown
   */
  function plot(shown) {
    const times = timesOf(shown);
    byId("over-time").hidden = times.length === 0;
    document.querySelectorAll(".seen svg").forEach((sparkline) => sparkline.remove());
    if (times.length === 0) return;
    const periods = new Periods(times);
    const isFiltered = shown.length < cases.length;
    periods.plot(byId("plot"), timesOf(cases), isFiltered ? times : timesOf(cases.filter((one) => one.tags.includes("fault"))));
    const undated = shown.length > times.length ? ` Not drawn: ${shown.length - times.length} without a date.` : "";
    const meaning = isFiltered ? "that match the filters" : "with a fault";
    byId("plot-legend").textContent = `Cases gathered per ${periods.name}. The filled lower part of each bar is those ${meaning}.${undated}`;
    const members = new Map([...signatureRows.keys()].map((key) => [key, /** @type {number[]} */ ([])]));
    shown.forEach((one) => one.signatures.forEach((key) => members.get(key)?.push(one.at)));
    if (periods.count > 1) signatureRows.forEach((row, key) => periods.sparkline(row.cells[4], members.get(key) ?? []));
  }

  function filter() {
    const [text, signature, version, show, from, to] = FILTERS.map((name) => address.get(name));
    const words = text.toLowerCase().split(/\s+/);
    for (const one of cases) {
      one.row.hidden = !(
        words.every((word) => one.text.includes(word)) &&
        (!signature || one.signatures.includes(signature)) &&
        (!version || one.row.dataset.version === version) &&
        (!show || one.tags.includes(show)) &&
        (!from || one.at >= Date.parse(from)) &&
        (!to || one.at < Date.parse(to) + DAY)
      );
    }
    const shown = cases.filter((one) => !one.row.hidden);
    const present = new Set(shown.flatMap((one) => one.signatures));
    signatureRows.forEach((row, key) => {
      row.hidden = !present.has(key);
      row.setAttribute("aria-current", String(key === signature));
    });
    for (const section of document.querySelectorAll(".signatures")) {
      section.toggleAttribute("hidden", !section.querySelector("tbody tr:not([hidden])"));
    }
    byId("matching").textContent = `${shown.length} of ${cases.length} cases`;
    plot(shown);
  }

  /**
   * An order is a column's number from 1, which is negative to sort downwards.
   * @param {(typeof tables)[number]} sorted
   */
  function sort(sorted) {
    const { table, rows } = sorted;
    const order = address.get(`sort-${table.id}`);
    if (order === sorted.order) return;
    sorted.order = order;
    const [column, sign] = [Math.abs(Number(order)) - 1, Math.sign(Number(order))];
    for (const heading of table.querySelectorAll("th")) {
      heading.ariaSort = heading.cellIndex !== column ? null : sign < 0 ? "descending" : "ascending";
    }
    const collator = new Intl.Collator("en", { numeric: true });
    const keyed = rows.map((row) => ({ row, key: row.cells[column]?.dataset.sort ?? row.cells[column]?.textContent ?? "" }));
    keyed.sort((a, b) => collator.compare(a.key, b.key) * sign).forEach(({ row }) => table.tBodies[0].append(row));
  }

  const address = new Address(() => {
    tables.forEach(sort);
    filter();
  });
  for (const heading of document.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => {
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("number");
      address.change({ [`sort-${heading.closest("table")?.id}`]: `${isDescending ? "-" : ""}${heading.cellIndex + 1}` });
    });
    heading.append(button);
  }
  const form = byId("filters");
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    address.change(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  });
  addEventListener("resize", filter);
  // Only a link to a place leads there. A later filter or a signature's link must not lead there again.
  address.start((changes) => ({ at: "", ...changes }));
})();
