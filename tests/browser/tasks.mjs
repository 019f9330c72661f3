// What a reader does with each kind of page.
/* global document, addEventListener, innerHeight, innerWidth, window */
import assert from "node:assert/strict";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {{page: Page, phone: Page, markup: string}} Reader */

/** @type {(page: Page, title: string) => Locator} */
const section = (page, title) => page.locator("section", { has: page.locator(`h2:text-is("${title}")`) });

/** @type {(page: Page, title: string) => Promise<string[]>} */
const titles = (page, title) => section(page, title).locator("summary b").allInnerTexts();

/** @type {(locator: Locator) => Promise<boolean>} */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const box = element.getBoundingClientRect();
    const covered = document.getElementById("tools").getBoundingClientRect().bottom;
    return box.top >= covered && box.top < innerHeight && box.left >= 0 && box.right <= innerWidth;
  });

/**
 * Searches with the keyboard alone.
 * @param {Page} page
 * @param {string} words
 */
async function search(page, words) {
  await page.keyboard.press("/");
  // After a search with no match the box still has the focus, so the slash was typed into it.
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(words);
  await page.keyboard.press("Enter");
}

/**
 * Presses Tab until the element has the focus, and then Enter.
 * @param {Page} page
 * @param {Locator} locator
 */
async function tabTo(page, locator) {
  for (let presses = 0; !(await locator.evaluate((it) => it === document.activeElement)); presses++) {
    assert.ok(presses < 60, "Tab gets there");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

/**
 * Waits until a link or a step has led to this text, and gives the card that it is in.
 * @param {Page} page
 * @param {RegExp} text
 */
async function arriveAt(page, text) {
  const target = page.locator(".target", { hasText: text });
  await target.waitFor();
  assert.ok(await isInView(target), `${text} is in view`);
  return page.locator("details:has(.target), details.target");
}

/** @param {Reader} reader */
export async function followFailure({ page, phone }) {
  assert.match(await page.innerText("h1"), /2 of 7 tests failed/);
  assert.deepEqual(await titles(page, "Failures"), ["locked"]);
  const failure = section(page, "Failures").locator("details", { hasText: "locked-stays" });
  assert.match(await failure.innerText(), /Nobody changes a locked document[^]*Expected: deny by \[locked\]/);

  await tabTo(page, failure.getByRole("link", { name: "line 12" }).first());
  const policy = await arriveAt(page, /resource\.locked/);
  assert.match(await policy.locator("summary").innerText(), /✗ locked behind 2 failures/);
  await page.goBack();
  await page.locator("a:focus", { hasText: "line 12" }).waitFor();
  await page.goForward();
  await arriveAt(page, /resource\.locked/);
  await policy.getByRole("link", { name: "behind 2 failures" }).click();
  await arriveAt(page, /locked-stays/);
  await tabTo(page, failure.getByRole("button", { name: "locked-stays" }));
  assert.doesNotMatch(await failure.innerText(), /Expected:/, "the keyboard closes the details");

  await phone.getByRole("link", { name: "line 12" }).first().tap();
  await arriveAt(phone, /resource\.locked.*\d× true, \d× false/);
}

/** @param {Reader} reader */
export async function readGrid({ page, phone }) {
  const grid = section(page, "Who may do what");
  assert.match(await grid.innerText(), /After the audit has begun[^]*patches Doc::"plan" \(locked\)/);
  assert.match(await grid.innerText(), /It assumes an empty context/);
  const cells = await grid.locator("tbody td").allInnerTexts();
  assert.deepEqual(cells, ["deny\nlocked", "allow\nowner", "deny\nlocked", "allow\nstaff-view"]);
  await grid.getByRole("link", { name: "staff-view" }).click();
  await arriveAt(page, /principal in \?principal/);
  assert.match(await section(page, "Policies").innerText(), /Owners may do anything/);

  await phone.setViewportSize({ width: 240, height: 640 });
  const scroller = phone.locator(".grid .scroller");
  await scroller.scrollIntoViewIfNeeded();
  assert.ok((await scroller.evaluate((it) => (it.scrollBy(999, 0), it.scrollLeft))) > 0);
  assert.ok(await isInView(phone.getByRole("rowheader", { name: "bob" })), "labels stay");
  assert.ok(await isInView(phone.getByRole("columnheader", { name: "view" })));
}

/** @param {Reader} reader */
export async function tellProjectsApart({ page }) {
  await section(page, "Failures").getByRole("link", { name: "owner" }).first().click();
  assert.match(await (await arriveAt(page, /"owner"/)).innerText(), /b\/policies.cedar[^]*!=/);

  await section(page, "Failures").locator("tr", { hasText: "small-refund" }).getByRole("link", { name: "line 10" }).click();
  await arriveAt(page, /lessThan/);

  await search(page, "sam refund order");
  const tests = section(page, "All tests");
  assert.match(await tests.locator("tbody").innerText(), /small-refund.*failed/s);
  await tests.getByRole("link", { name: "refund" }).click();
  assert.match(await (await arriveAt(page, /id: refund/)).innerText(), /role: support/);
}

/** @param {Reader} reader */
export async function searchLargeRun({ page, phone }) {
  assert.match(await page.innerText("h1"), /50000 of 100007 tests failed/);
  assert.deepEqual(await titles(page, "Failures"), ["oops"]);
  assert.ok((await page.locator("*").count()) < 3000, "only what is looked at is drawn");
  const failures = section(page, "Failures");
  await failures.getByRole("button", { name: "Show 75 more (25 of 50000 shown)" }).click();
  assert.equal(await failures.locator("tbody").count(), 100);

  const rows = section(page, "All tests").locator("tbody");
  await search(page, 'when-locked: User::"u49999" view Doc::"plan"');
  assert.match(await rows.innerText(), /failed.*u49999.*allow by oops/s);
  assert.match(await failures.innerText(), /u49999[^]*Fix: /, "a late failure keeps its details");
  await search(page, "U31337 Edit");
  assert.match(await rows.innerText(), /passed.*u31337.*deny by locked/s);
  await search(page, "staff-cannot-edit");
  assert.match(await rows.innerText(), /passed.*bob/s);
  await search(page, 'Doc::"plan"');
  assert.match(await page.innerText("nav"), /All tests \(100007\)/);
  await search(page, "nobody-of-that-name");
  assert.equal(await page.getByRole("status").last().innerText(), "No matches");

  await phone.getByRole("searchbox").fill("User::“u777” view");
  await phone.getByRole("link", { name: "All tests (1)" }).tap();
  await section(phone, "All tests").getByRole("link", { name: "oops" }).tap();
  await arriveAt(phone, /@id\("oops"\)/);
}

/** @param {Reader} reader */
export async function noticePartialRun({ page }) {
  const header = await page.innerText("header");
  assert.match(header, /All 3 selected tests passed/);
  assert.match(header, /partial run: --filter locked and --shard 1\/2 chose 3 of 7 tests/);
}

/** @param {Reader} reader */
export async function readMarkup({ page, markup }) {
  assert.ok((await titles(page, "Failures")).includes(markup));
  await search(page, "<b>bob");
  assert.ok((await section(page, "All tests").innerText()).includes('User::"<b>bob"'));
  assert.match(await page.title(), /3 of 7 tests failed/);
}

/** @param {Reader} reader */
export async function stepThroughSurvivors({ page, phone }) {
  assert.match(await page.innerText("h1"), /\d+ of \d+ mutants survived/);
  assert.deepEqual(await titles(page, "Survivors"), ["Can widen access", "Narrow access"]);
  assert.match(await section(page, "Survivors").innerText(), /mfa\s+\d+ edits to one condition/);
  assert.match(await section(page, "Coverage gaps").innerText(), /mfa\s+never true\s+context has mfa/);

  const count = Number.parseInt(await page.innerText("#position"));
  const widens = [];
  for (let step = 1; step <= count; step++) {
    await page.keyboard.press("n");
    assert.equal(await page.innerText("#position"), `${step} of ${count}`);
    await arriveAt(page, /./);
    widens.push(/widen/.test(await page.innerText(".target")));
  }
  assert.ok(widens[0] && !widens.at(-1), `both kinds are there: ${widens}`);
  assert.deepEqual(widens, widens.toSorted().reverse(), "those that widen come first");
  await page.keyboard.press("p");
  assert.equal(await page.innerText("#position"), `${count - 1} of ${count}`);

  await phone.getByRole("button", { name: "Next finding" }).tap();
  await arriveAt(phone, /No test notices/);
}

/** @param {Reader} reader */
export async function readProofs({ page }) {
  assert.match(await page.innerText("header"), /Claims proved\s+1/);
  assert.doesNotMatch(await page.innerText("body"), /Coverage|never (true|false|reached|determined)/);
  await search(page, "locked-never-changes");
  assert.match(await section(page, "Proved claims").innerText(), /gets deny, assuming that\n• \w/);
}

/** @param {Reader} reader */
export async function reviewDiff({ page, phone }) {
  assert.match(await page.innerText("header"), /mixed\s+Some requests gain access, and some lose it. The check fails/);
  assert.deepEqual(await titles(page, "Edits"), ["locked", "owner"], "gains come first");
  await page.keyboard.press("n");
  const gain = await arriveAt(page, /policies\.cedar:10/);
  assert.match(await gain.locator(".line.bad").innerText(), /when { resource.locked };/);
  assert.match(await gain.locator(".line.good").innerText(), /context has mfa/);
  assert.match(await gain.innerText(), /Opens Action::"edit"[^]*deny\s→\sallow/);
  await search(page, "view alice");
  assert.deepEqual(await titles(page, "Edits"), ["owner"]);
  assert.match(await section(page, "Edits").innerText(), /Closes Action::"view"[^]*allow\s→\sdeny/);

  await phone.getByRole("button", { name: "Next finding" }).tap();
  await arriveAt(phone, /Opens/);
}

/** @param {Reader} reader */
export async function countWhoGains({ page }) {
  const header = await page.innerText("header");
  assert.match(header, /with HEAD, which is commit [0-9a-f]{12}\./);
  assert.match(header, /at least 3 principals and 6 grants among your entities/);
  assert.match(await section(page, "To decide").innerText(), /--accept names[^]*\n[0-9a-f]{16} step-up/);
  assert.match(await section(page, "Edits").innerText(), /Examples, not a full list/);
  const gains = await section(page, "Your entities").locator("tbody").allInnerTexts();
  const grants = gains.map((row) => /User::"(\w+)"\s+Action::"share"\s+Document::"(\w+)"/.exec(row).slice(1).join(" "));
  assert.deepEqual(grants, ["alice merger", "alice plan", "dana handbook", "erin handbook", "erin merger", "erin plan"]);
}

/** @param {Reader} reader */
export async function findByEitherName({ page }) {
  const grid = section(page, "Who may do what");
  assert.deepEqual(await grid.locator("h3, th").allInnerTexts(), ['Item::"pen"', "Principal", "buy", 'Shop::User::"a"']);
  for (const [words, count] of [['Shop::Item::"pen"', 1], ['Item::"pen"', 1], ['Admin::User::"a"', 0]]) {
    await search(page, words);
    assert.equal(await section(page, "All tests").locator("tbody").count(), count, words);
  }
}

/** @param {Reader} reader */
export async function readRefutedClaim({ page }) {
  assert.deepEqual(await titles(page, "Failures"), ["owner or locked"], "a tie is shown whole");
  const text = await section(page, "Failures").innerText();
  assert.match(text, /nobody-edits[^]*as in the test owner-edits/);
  assert.doesNotMatch(text, /pasted/);
}

/** @param {Reader} reader */
export async function auditAccess({ page, phone, markup }) {
  assert.match(await page.innerText("header"), /\d+ always, \d+ conditional[^]*The context is unknown/);
  assert.match(await section(page, "Without a grant").innerText(), /User::"zoe"/);

  await search(page, "erin merger delete");
  assert.deepEqual(await titles(page, "By principal"), ['User::"erin"']);
  const grant = await section(page, "By principal").locator("tbody").innerText();
  assert.match(grant, /conditional[^]*permit admins-manage[^]*forbid retention when { context.now </);
  assert.ok(grant.includes(`forbid ${markup} unless { context.mfa }`));

  assert.deepEqual(await page.locator("mark").allInnerTexts(), ["erin", "merger", "delete"]);

  const rows = section(page, "By principal").locator("tbody");
  await search(page, "edit");
  for (const row of await rows.allInnerTexts()) assert.match(row, /\bedit\b/, "not `editors-collaborate`");
  await search(page, "dana plan edit");
  assert.equal(await page.innerText("#found"), "No matches");
  await search(page, "bob plan edit*");
  assert.match(await rows.first().innerText(), /editors-collaborate/);
  await search(page, "handb");
  assert.match(await page.innerText("#found"), /“handb” only as part of a word/);
  await search(page, "policies:handbook");
  assert.equal(await page.innerText("#found"), "No matches");
  await search(page, "principal:frank resource:handbook action:download");
  assert.equal(await page.innerText("#found"), "1 match");

  await phone.getByRole("searchbox").fill("indexer handbook");
  await phone.getByRole("searchbox").press("Enter");
  assert.match(await section(phone, "By principal").innerText(), /download, view[^]*always[^]*services-read/);
}

/** @param {Reader} reader */
export async function reviewReplay({ page }) {
  assert.match(await page.innerText("h1"), /15 records: 12 unchanged, 3 lost/);
  await page.keyboard.press("n");
  const loss = await arriveAt(page, /Action::"view" through permit published-documents/);
  assert.match(await loss.innerText(), /3 requests by 2 principals[^]*carol[^]*requests\.jsonl:7/);

  await search(page, "auditors-view");
  assert.match(await section(page, "Policies").innerText(), /auditors-view[^]*2026-07-31T10:45:00Z/);
  await search(page, "suspended-users");
  assert.match((await titles(page, "Policies"))[0], /^Determined no decision/);
}

/** @param {Reader} reader */
export async function blameTheForbid({ page }) {
  assert.deepEqual(await titles(page, "Failures"), ["tenant-isolation"]);
  const failures = await section(page, "Failures").innerText();
  assert.match(failures, /tenant-isolation did not apply\nline 4: action in Action::"write"/);
  assert.doesNotMatch(failures, /--update|`/);
  const grid = await section(page, "Who may do what").innerText();
  assert.match(grid, /assumes the context in authorization.tests.yaml: ip \(line 10\), now/);
  assert.doesNotMatch(await page.content(), /10\.0\.0\.7/);
}

/** @param {Reader} reader */
export async function printAccess({ page }) {
  assert.match(await page.innerText("header"), /7500 grants[^]*Project \S+\/authorization.tests.yaml at commit [0-9a-f]{12}\n/);
  await search(page, "u7 d3");
  await page.evaluate(() => {
    // This runs after the page's own listener, and so sees what goes to the printer.
    addEventListener("beforeprint", () => (window.printed = document.querySelector("main").innerText));
  });
  await page.pdf();
  const sections = (await page.evaluate(() => window.printed)).split(/User::"u\d+"/).slice(1);
  const grants = sections.map((text) => new Set(text.match(/Doc::"d\d+"(?=\s+view\s+always)/g)).size);
  assert.deepEqual(grants, Array(250).fill(30));
  assert.equal(await page.locator("main tbody").count(), 1, "the screen is as it was");

  await page.emulateMedia({ media: "print" });
  await page.getByText('User::"u249"').waitFor();
  assert.equal(await page.locator("main tbody:visible").count(), 7500);
  assert.equal(await page.locator("button:visible, input:visible").count(), 0);
  await page.emulateMedia({ media: "screen" });
}

/** @param {Reader} reader */
export async function findAffected({ page }) {
  assert.match(await page.innerText("main"), /first 1000 principals by name, and leaves out 200 requests/);
  await search(page, "u0172");
  assert.match(await page.locator("main tbody").innerText(), /u0172"\s+2\s+Doc::"plan"\s+log.jsonl:173/);
  await search(page, "u1100");
  assert.match(await page.innerText("#found"), /^No matches. Not every changed request[^]*--format csv/);
}
