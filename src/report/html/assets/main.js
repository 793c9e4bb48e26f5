"use strict";

/** @param {Chart | null} chart */
function offerZones(chart) {
  const select = required("zone", HTMLSelectElement);
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set([own, ...Intl.supportedValuesOf("timeZone")].filter((zone) => zone && zone !== "UTC"));
  select.append(...[...zones].map((zone) => new Option(zone)));
  select.addEventListener("change", () => {
    const clock = new Clock(select.value);
    for (const element of everyOne("time[datetime]")) {
      const time = Date.parse(element.getAttribute("datetime") ?? "");
      element.textContent = element.matches(".clock") ? clock.timeOfDay(time) : clock.withZone(time);
    }
    if (!chart) return;
    chart.clock = clock;
    chart.redraw();
  });
}

function offerThemes() {
  const { dataset } = document.documentElement;
  byId("theme").addEventListener("click", () => {
    const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    dataset.theme = theme === "dark" ? "light" : "dark";
  });
}

/** @param {Chart | null} chart */
function offerSearch(chart) {
  const input = required("search", HTMLInputElement);
  const items = everyOne(".finding, .lead, .alone .steps > li, .alone tbody tr");
  /** Without the titles of other findings, which its chain shows. */
  const textOf = (/** @type {Element} */ item) =>
    [...item.children].map((part) => (part.matches(".chain") ? "" : part.textContent)).join(" ").toLowerCase();
  input.addEventListener("input", () => {
    const query = input.value.trim();
    for (const item of items) item.hidden = !matchesQuery(textOf(item), query);
    for (const step of everyOne(".step")) step.classList.toggle("hit", query !== "" && matchesQuery(textOf(step), query));
    for (const link of everyOne(".causes a")) {
      link.hidden = document.getElementById(link.getAttribute("href")?.slice(1) ?? "")?.hidden ?? false;
    }
    const shown = items.filter((item) => !item.hidden).length;
    byId("matches").textContent = query && `The search matches ${shown} of ${items.length} below.`;
    if (!chart) return;
    chart.search = query;
    chart.redraw();
  });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && byId("matches").scrollIntoView());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    input.focus();
  });
}

/**
 * Opens the finding that the address names, and zooms to it.
 * @param {Chart | null} chart
 */
function followLink(chart) {
  const finding = document.getElementById(location.hash.slice(1).replace(/%3A/i, ":"));
  if (!(finding instanceof HTMLDetailsElement)) return;
  finding.hidden = false;
  finding.open = true;
  chart?.zoomTo(finding.id);
  // The chart above it must have its height first.
  chart?.draw();
  finding.scrollIntoView();
}

/** @param {HTMLElement} button */
async function copyCommand(button) {
  const command = button.previousElementSibling;
  if (!command) return;
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
  } catch {
    // A page served over plain HTTP has no clipboard, so the reader copies the selection.
    getSelection()?.selectAllChildren(command);
    outcome = "Selected";
  }
  button.textContent = byId("announcement").textContent = outcome;
  setTimeout(() => (button.textContent = "Copy"), 2 * SECOND);
}

/** @param {Element} dot */
function openStep(dot) {
  const step = dot.closest(".drawing")?.nextElementSibling?.querySelector(`[data-step="${dot.getAttribute("data-step")}"]`);
  if (!(step instanceof HTMLDetailsElement)) return;
  step.open = true;
  step.querySelector("summary")?.focus();
}

function start() {
  document.documentElement.classList.add("has-script");
  const data = document.getElementById("chart-data")?.textContent;
  const chart = data ? new Chart(JSON.parse(data), new Clock("UTC")) : null;
  document.documentElement.classList.toggle("has-chart", chart !== null);
  const charted = new Set(chart?.lanes.map((lane) => lane.finding));
  for (const button of everyOne("[data-zoom]")) button.hidden = !charted.has(button.dataset.zoom ?? "");
  offerZones(chart);
  offerThemes();
  offerSearch(chart);
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    const dot = target.closest(".dot");
    if (dot) openStep(dot);
    if (!(target instanceof HTMLElement)) return;
    if (target.matches(".copy")) copyCommand(target);
    if (!target.dataset.zoom) return;
    chart?.zoomTo(target.dataset.zoom);
    byId("timeline").scrollIntoView();
    byId("plot").focus({ preventScroll: true });
  });
  addEventListener("hashchange", () => followLink(chart));
  followLink(chart);
}

start();
