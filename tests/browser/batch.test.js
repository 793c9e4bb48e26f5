import assert from "node:assert/strict";

import { PHONE, misfits, onPage } from "./pages.js";

const INDEX = "batch/index";
const shown = (page) => page.locator("#cases tbody tr:visible .case").allTextContents();
const controls = (page) => page.locator("#filters [name]").evaluateAll((fields) => fields.map((field) => field.value));

onPage("the address keeps the filters and the order, and links add to them", INDEX, async (page) => {
  const all = await shown(page);
  await page.selectOption("[name=show]", "fault");
  await page.click("#cases th:has-text('Gathered') button");
  await page.click("#root-causes .name");
  await page.click("#matching");
  const [chosen, values] = [await shown(page), await controls(page)];
  assert.ok(chosen.length > 0 && chosen.length < all.length);
  assert.match(values.join(" "), /[a-z]-[0-9a-f]{8} +fault/);
  await page.reload();
  assert.deepEqual([await shown(page), await controls(page)], [chosen, values]);
  assert.equal(await page.getAttribute("#cases th:has-text('Gathered')", "aria-sort"), "ascending");
});

onPage("Back undoes a signature, and a report leads back to the index", INDEX, async (page) => {
  const all = await shown(page);
  await page.click("#root-causes .name");
  const [chosen, values] = [await shown(page), await controls(page)];
  await page.click("#cases tbody tr:visible a");
  await page.goBack();
  assert.deepEqual([await shown(page), await controls(page)], [chosen, values]);
  await page.goBack();
  assert.deepEqual([await shown(page), (await controls(page)).join("")], [all, ""]);
  await page.click("#cases tbody a");
  await page.click("text=All cases");
  assert.deepEqual(await shown(page), all);
});

onPage("a date range fits the plot to the cases in it", INDEX, async (page) => {
  assert.match(await page.textContent("#plot-legend"), /per 30 days/);
  await page.fill("[name=from]", "2025-01-01");
  assert.match(await page.textContent("#plot-legend"), /per (10 )?(minute|hour)/);
});

onPage("a damaged case has a badge, and is not without a fault", INDEX, async (page) => {
  assert.equal(await page.locator("#cases .badge:text('damaged')").count(), 1);
  await page.selectOption("[name=show]", "quiet");
  assert.match((await shown(page)).join("|"), /^[^|]*healthy[^|]*$/);
});

onPage("search finds what a signature's row shows", INDEX, async (page) => {
  await page.fill("[name=text]", "from the test giving up");
  assert.match((await shown(page)).join(), /mixed/);
});

onPage("at 390 px a case's name and finding are on screen together", INDEX, async (page) => {
  assert.deepEqual(await misfits(page), []);
  const [name, gist] = [await page.locator(".case").first().boundingBox(), await page.locator(".gist").first().boundingBox()];
  assert.ok(gist.x === name.x && gist.y - name.y < 100);
}, PHONE);

onPage("print has the tables and no controls", INDEX, async (page) => {
  await page.emulateMedia({ media: "print" });
  assert.ok((await page.isVisible("#root-causes")) && (await page.isVisible("#cases")) && !(await page.isVisible("#filters")));
});
