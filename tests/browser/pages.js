// Opens the pages that tests/it/browser.rs wrote, in headless Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** A test on one page, which fails if the page logs an error, opens a dialog or asks for anything but a page. */
export function onPage(title, name, check, options = {}) {
  test(title, async () => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const page = await context.newPage();
    const url = pathToFileURL(`${process.env.PAGES}/${name}.html`).href;
    const complaints = [];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => (request.isNavigationRequest() && request.url().startsWith("file:")) || complaints.push(request.url()));
    await page.goto(url);
    await check(page);
    await context.close();
    assert.deepEqual(complaints, []);
  });
}

export const PHONE = { viewport: { width: 390, height: 800 } };

export const openAll = (page) =>
  page.evaluate(() => document.querySelectorAll("details").forEach((details) => details.removeAttribute("name") || (details.open = true)));

/** The text of what reaches past the window's edge, is squeezed to a few characters a line, or overprints other text. */
export const misfits = (page) =>
  page.evaluate(() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
    for (const cell of document.querySelectorAll("td, .told, h3")) {
      const { width, height } = cell.getBoundingClientRect();
      if (width > 0 && width < 90 && height > 80 && cell.textContent.length > 20) found.push(cell.textContent);
    }
    for (const line of document.querySelectorAll(".drawing svg, #axis, .step > summary, #plot")) {
      const labels = [...line.querySelectorAll(":scope > span, :scope > time, :scope > g:not(.dot) > text, :scope > text")];
      const boxes = labels.map((label) => label.getBoundingClientRect());
      const cross = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
      found.push(...labels.filter((_, at) => boxes.slice(0, at).some((box) => cross(box, boxes[at]))).map((label) => label.textContent));
    }
    return found;
  });
