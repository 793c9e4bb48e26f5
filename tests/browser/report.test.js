import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { PHONE, browser, misfits, onPage, openAll } from "./pages.js";

/** The chart draws in the next frame. */
const drawn = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
const period = (page) => drawn(page).then(() => page.textContent("#period"));
const listed = (page) => drawn(page).then(async () => parseInt(await page.textContent("#entries-title")));
const lanes = (page) => drawn(page).then(() => page.locator(".lane:visible > button").allTextContents());
const LATE = '.finding[id^="namespace-deleted-late:"]';

onPage("the first screen has the verdict, and its main cause as a chain", "mixed", async (page) => {
  for (const part of [".verdict li > a", ".needs li:last-child"]) {
    assert.ok((await page.locator(part).first().boundingBox()).y < 900, part);
  }
});

onPage("buttons, keys and a drag zoom and pan, and the list follows", "mixed", async (page) => {
  const [whole, all] = [await period(page), await listed(page)];
  await page.click("#zoom-in");
  const zoomed = await period(page);
  assert.notEqual(zoomed, whole);
  assert.ok((await listed(page)) < all);
  await page.press("#plot", "ArrowLeft");
  const panned = await period(page);
  assert.notEqual(panned, zoomed);
  assert.equal(panned.split(" ")[0], zoomed.split(" ")[0]);
  await page.press("#plot", "0");
  assert.equal(await period(page), whole);
  const track = page.locator(".lane .track").first();
  await track.dragTo(track, { sourcePosition: { x: 300, y: 2 }, targetPosition: { x: 400, y: 2 } });
  assert.match(await period(page), /^\d\ds from/);
});

onPage("filters narrow the lanes, and a mark picks its entry", "mixed", async (page) => {
  const all = await lanes(page);
  await page.check("#only-problems");
  assert.ok(all.includes("all that passed") && !(await lanes(page)).includes("all that passed"));
  await page.uncheck("#only-problems");
  await page.fill("#lane-filter", "warning events FailedCreate");
  assert.deepEqual(await lanes(page), ["FailedCreate"]);
  await page.locator(".lane:visible .mark").last().click();
  assert.match(await page.textContent("#entries .picked"), /Error creating.*events\.yaml:\d+/);
  await page.fill("#lane-filter", "no such thing");
  assert.equal(await listed(page), 0);
});

onPage("a step opens to its cited line, in context", "mixed", async (page) => {
  const step = page.locator(`${LATE} .step`, { hasText: "Namespace controller found" }).first();
  const cited = step.locator(".cited").first();
  assert.ok(!(await cited.isVisible()));
  await page.click(`${LATE} .dot[data-step="${await step.getAttribute("data-step")}"]`);
  assert.ok(await cited.isVisible());
  assert.match(await cited.textContent(), /namespace_controller\.go/);
  assert.equal(await step.locator(".citation").first().locator(".lines > div").count(), 7);
});

onPage("a link to a finding zooms to it, and survives a reload", "mixed", async (page) => {
  const whole = await period(page);
  await page.click(`${LATE} .about a`);
  await page.waitForSelector(".lane.picked");
  const zoomed = await period(page);
  assert.notEqual(zoomed, whole);
  await page.reload();
  assert.equal(await period(page), zoomed);
  const { y } = await page.locator(LATE).boundingBox();
  assert.ok(y > 0 && y < 200, `${y}`);
});

onPage("search hides the findings that do not match", "mixed", async (page) => {
  const all = await page.locator(".finding:visible").count();
  await page.keyboard.press("/");
  await page.keyboard.type("namespace-deleted-late backing off");
  assert.ok(all > 1);
  assert.equal(await page.locator(".finding:visible").count(), 1);
});

onPage("the zone and the theme can be switched", "mixed", async (page) => {
  const time = page.locator(".facts time");
  const ahead = new Date(Date.parse(await time.getAttribute("datetime")) + 9 * 3600e3).toISOString();
  await page.selectOption("#zone", "Asia/Tokyo");
  assert.equal(await time.textContent(), `${ahead.slice(0, 10)} ${ahead.slice(11, 19)} UTC+9`);
  assert.match(await period(page), /UTC\+9$/);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.click("#theme");
  assert.notEqual(await background(), light);
});

onPage("a command is copied whole", "mixed", async (page) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.locator(`${LATE} .advice .copy`).first().click();
  await page.getByRole("button").getByText("Copied").waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^mustread timeline pod\/\S+ -n \S+$/);
});

onPage("the address keeps the search, the zone, the filters and the finding", "mixed", async (page) => {
  await page.fill("#search", "namespace");
  await page.selectOption("#zone", "Asia/Tokyo");
  await page.check("#only-problems");
  await page.click(`${LATE} .about a`);
  const shown = async () => [await period(page), await lanes(page), await page.locator(".finding:visible").count()];
  const before = await shown();
  await page.reload();
  assert.deepEqual(await shown(), before);
  assert.match(await page.textContent(".facts time"), /UTC\+9$/);
  assert.equal(await page.inputValue("#search"), "namespace");
  const { y } = await page.locator(LATE).boundingBox();
  assert.ok(y > 0 && y < 200, `${y}`);
});

onPage("after Back the controls agree with the page", "mixed", async (page) => {
  const [whole, all] = [await period(page), await lanes(page)];
  await page.click(".verdict li > a");
  await page.selectOption("#zone", "Asia/Tokyo");
  await page.check("#only-problems");
  const left = [await period(page), await lanes(page)];
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual([await period(page), await lanes(page)], left);
  assert.deepEqual([await page.inputValue("#zone"), await page.isChecked("#only-problems")], ["Asia/Tokyo", true]);
  await page.goBack();
  assert.deepEqual([await period(page), await lanes(page)], [whole, all]);
  assert.deepEqual([await page.inputValue("#zone"), await page.isChecked("#only-problems")], ["", false]);
});

onPage("a symptom that is found keeps its own cause above it", "mixed", async (page) => {
  const symptom = page.locator(".finding.symptom").first();
  await page.fill("#search", await symptom.locator("h3").textContent());
  assert.ok(await page.locator(`[id="${await symptom.getAttribute("data-cause")}"]`).isVisible());
});

onPage("search skips the lines around evidence, leaves a finding's zoom, and Reset ends it", "mixed", async (page) => {
  const [whole, all] = [await period(page), await listed(page)];
  await page.fill("#search", "namespace_controller.go backing");
  assert.equal(await page.locator(".finding:visible").count(), 0);
  await page.click(".verdict li > a");
  await page.fill("#search", "FailedCreate");
  assert.equal(await period(page), whole);
  assert.ok((await listed(page)) > 0);
  await page.check("#only-problems");
  assert.ok((await lanes(page)).includes("FailedCreate"));
  await page.click("#zoom-reset");
  assert.deepEqual([await listed(page), await page.inputValue("#search"), await page.isChecked("#only-problems")], [all, "", false]);
});

onPage("a link opens a finding that was closed, below the bar", "mixed", async (page) => {
  const link = page.locator(".verdict li > a").first();
  const finding = page.locator(`[id="${(await link.getAttribute("href")).slice(1)}"]`);
  await link.click();
  await finding.locator("> summary").click();
  await link.click();
  assert.ok(await finding.locator(".story").isVisible());
  const bar = await page.locator(".top").boundingBox();
  assert.ok((await page.locator(":focus").boundingBox()).y >= bar.y + bar.height);
});

onPage("a cited line keeps its indentation", "mixed", async (page) => {
  assert.ok((await page.locator(".cited samp").allTextContents()).some((line) => line.startsWith("  ")));
});

onPage("print has the citations and the health tables", "mixed", async (page) => {
  await page.emulateMedia({ media: "print" });
  for (const part of [".step .cited", ".step figcaption", ".sheet td"]) {
    assert.ok(await page.locator(part).first().evaluate((element) => element.checkVisibility()), part);
  }
  assert.equal(await page.locator("button:visible:not(.row *)").count(), 0);
});

for (const name of ["mixed", "hostile", "customer"]) {
  for (const options of [PHONE, { viewport: { width: 800, height: 900 } }]) {
    onPage(`nothing on the ${name} page overflows or overprints at ${options.viewport.width} px`, name, async (page) => {
      await openAll(page);
      assert.deepEqual(await misfits(page), []);
    }, options);
  }
}

onPage("findings and their evidence read with scripts off", "mixed", async (page) => {
  assert.ok(await page.locator(`${LATE} .story`).isVisible());
  await page.locator(`${LATE} .step summary`).first().click();
  assert.ok(await page.locator(`${LATE} .cited`).first().isVisible());
  assert.equal(await page.locator("button:visible").count(), 0);
}, { javaScriptEnabled: false });

onPage("a hostile archive's text stays text", "hostile", async (page) => {
  await drawn(page);
  await page.locator(".lane .track > :is(.mark, .bar)").last().hover();
  for (const part of [".finding", "#entries", "#health"]) {
    assert.match(await page.locator(part).first().textContent(), /<\/script><img src=x onerror=alert\(1\)>/, part);
  }
  assert.equal(await page.locator("img, [onerror], a:not([href^='#'])").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
});

test("the policy refuses any other script", async () => {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(`${process.env.PAGES}/hostile.html`).href);
  await assert.rejects(page.addScriptTag({ content: "window.ran = true" }), /Content Security Policy/);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});
