// Usage: node check.mjs PAGE TASK MARKUP
// Does one task of tasks.mjs on a page that tests/cli/reports/pages.rs made, then checks what
// must hold of every page. MARKUP is users' text that a page may hold.
/* global document, getComputedStyle, innerWidth */
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import process from "node:process";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import * as tasks from "./tasks.mjs";

const [file, task, markup] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
const browser = await chromium.launch({ executablePath });
const trouble = [];

/** @param {import("playwright-core").BrowserContextOptions} options */
async function open(options) {
  const page = await browser.newPage({ offline: true, ...options });
  const address = pathToFileURL(file).href;
  page.on("request", (request) => request.url().startsWith(address) || trouble.push(request.url()));
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("console", (message) => trouble.push(message.text()));
  await page.goto(address);
  return page;
}

const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

try {
  const page = await open({ colorScheme: "light" });
  const phone = await open({ colorScheme: "dark", viewport: { width: 360, height: 640 }, hasTouch: true });
  await tasks[task]({ page, phone, markup });

  assert.notEqual(await background(page), await background(phone));
  const overflow = await phone.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.equal(overflow, 0, "a phone does not scroll sideways");
  assert.equal(await page.locator("img, [title]").count(), 0, "nothing hides in a tooltip");
  const outline = await open({ javaScriptEnabled: false });
  assert.equal(await outline.innerText("h1"), await page.innerText("h1"));
  assert.ok((await outline.locator("main li").count()) > 0, "without scripts there is an outline");
  assert.deepEqual(trouble, []);
} finally {
  await browser.close();
}
