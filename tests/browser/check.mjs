// Usage: node check.mjs FOLDER MARKUP
// Checks the pages that tests/cli/reports.rs wrote to FOLDER. MARKUP is users' text that they hold.
/* global document, getComputedStyle */
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import process from "node:process";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const [folder, markup] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
const browser = await chromium.launch({ executablePath });

async function open(name, colorScheme) {
  const page = await browser.newPage({ colorScheme, offline: true });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(`${folder}/${name}`).href);
  assert.equal(requests.length, 1, "the page needs nothing else");
  assert.equal(await page.locator("script, img").count(), 0);
  assert.ok((await page.textContent("body")).includes(markup), "markup stays text");
  return page;
}

const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

try {
  const [light, dark] = [await open("test.html", "light"), await open("test.html", "dark")];
  assert.notEqual(await background(light), await background(dark));
  assert.match(await light.innerText("h1"), /3 of 7 tests failed/);
  assert.match(await light.innerText("#failures"), /permit owner .* decided it/);
  const cells = await light.locator("#matrices tbody td").allInnerTexts();
  assert.deepEqual(cells.map((cell) => cell.includes("not listed")), [true, true, false, true]);

  const failure = light.locator("#failures details").first();
  for (let link = 0; link <= (await light.locator("nav a").count()); link++) {
    await light.keyboard.press("Tab");
  }
  await light.keyboard.press("Enter");
  assert.equal(await failure.getAttribute("open"), null, "the keyboard closes a failure");

  const mutate = await open("mutate.html", "light");
  assert.match(await mutate.innerText("#policies"), /never true[^]*No test notices/);

  const large = await open("large.html", "light");
  assert.match(await large.innerText("h1"), /10007 tests/);
  assert.ok((await large.locator("td:visible").count()) < 1000, "a large grid starts closed");
} finally {
  await browser.close();
}
