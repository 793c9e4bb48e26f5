"use strict";

function offerZones() {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set([own, ...Intl.supportedValuesOf("timeZone")].filter((zone) => zone && zone !== "UTC"));
  byId("zone").append(...[...zones].map((zone) => new Option(zone)));
}

/** @param {Clock} clock */
function showTimes(clock) {
  for (const element of everyOne("time[datetime]")) {
    const time = Date.parse(element.getAttribute("datetime") ?? "");
    element.textContent = element.matches(".clock") ? clock.timeOfDay(time) : clock.withZone(time);
  }
}

function offerThemes() {
  const { dataset } = document.documentElement;
  byId("theme").addEventListener("click", () => {
    const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    dataset.theme = theme === "dark" ? "light" : "dark";
  });
}

function offerSearchKeys() {
  const input = byId("search");
  input.addEventListener("keydown", ({ key }) => key === "Enter" && byId("matches").scrollIntoView());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    input.focus();
  });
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
  const search = new Search();
  let clock = new Clock("UTC");
  const address = new Address(() => {
    const zone = address.get("zone") || "UTC";
    if (zone !== clock.zone) showTimes((clock = new Clock(zone)));
    search.show(address.get("search").trim());
    for (const finding of everyOne(".finding")) finding.classList.toggle("target", finding.id === address.get("at"));
    chart?.restore(clock);
  });
  const data = document.getElementById("chart-data")?.textContent;
  const chart = data ? new Chart(JSON.parse(data), clock, address) : null;
  document.documentElement.classList.toggle("has-chart", chart !== null);
  const charted = new Set(chart?.lanes.map((lane) => lane.finding));
  for (const button of everyOne("[data-zoom]")) button.hidden = !charted.has(button.dataset.zoom ?? "");
  offerZones();
  offerThemes();
  offerSearchKeys();
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    const dot = target.closest(".dot");
    if (dot) openStep(dot);
    if (!(target instanceof HTMLElement)) return;
    if (target.matches(".copy")) copyCommand(target);
    if (!target.dataset.zoom) return;
    address.go({ at: "timeline", search: "", filter: "", ...chart?.stateOf(target.dataset.zoom) });
    byId("plot").focus({ preventScroll: true });
  });
  address.start((changes) => {
    // A search is of the whole report, so it leaves the finding that was open.
    if ("search" in changes) return { ...changes, at: "", zoom: "", lane: "" };
    const finding = document.getElementById(changes.at ?? "");
    if (!finding?.matches(".finding")) return changes;
    const isFound = search.matches(finding, address.get("search"));
    return { ...changes, zoom: "", lane: "", ...(isFound ? {} : { search: "" }) };
  });
}

start();
