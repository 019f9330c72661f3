// Shows the sections, and wires up the search, links and stepping.
/* global drawGroup, drawInPages, drawText, element, searchGroup, searchWords */

const GROUPS_AT_FIRST = 50;
const MOST_OPEN = 8;
const TYPING_PAUSE_MS = 120;

const byId = (id) => document.getElementById(id);
/** @type {{sections: {title: Words, groups: Group[]}[], steps: string[]}} */
const page = JSON.parse(byId("data").textContent);

/** For each section, its elements, and the groups that are drawn in it. */
let views = [];
let shownQuery = "";
let step = -1;

function showSections() {
  shownQuery = byId("search").value;
  const words = searchWords(shownQuery);
  views = page.sections.map((section, index) => drawSection(section, `section-${index}`, words));
  document.querySelector("main").replaceChildren(...views.map((view) => view.section));
  document.querySelector("nav").replaceChildren(...views.map((view) => view.link));
  const count = views.reduce((sum, view) => sum + view.count, 0);
  const found = count === 1 ? "1 match" : `${count || "No"} matches`;
  byId("found").textContent = words.length > 0 ? found : "";
}

/**
 * @param {{title: Words, groups: Group[]}} section
 * @param {string} id
 * @param {string[]} words
 */
function drawSection({ title, groups }, id, words) {
  const matches = [];
  for (const group of groups) {
    const match = words.length > 0 ? searchGroup(group, words) : { group, count: 1 };
    if (match) matches.push({ ...match, whole: group });
  }
  const count = matches.reduce((sum, match) => sum + match.count, 0);
  const list = element("div", "");
  const drawn = new Map();
  let opened = 0;
  const more = drawInPages(list, matches, GROUPS_AT_FIRST, ({ group, whole }) => {
    if (!drawn.has(whole)) drawn.set(whole, drawGroup(group));
    if (group.isOpen && opened++ < MOST_OPEN) drawn.get(whole).show();
    return drawn.get(whole).card;
  });
  const heading = Object.assign(element("h2", "", drawText(title)), { id, tabIndex: -1 });
  const section = element("section", "", heading, list, more);
  const link = element("a", "", drawText(title), words.length > 0 ? ` (${count})` : "");
  link.href = `#${id}`;
  section.hidden = link.hidden = count === 0;
  return { groups, section, link, list, drawn, count };
}

/**
 * Opens a group, or one line of it, even if the search or the paging has left it out.
 * @param {string} target `ANCHOR` or `ANCHOR:LINE`.
 */
function reveal(target) {
  const [anchor, line] = target.split(":");
  for (const { groups, section, list, drawn } of views) {
    const group = groups.find((it) => it.anchor === anchor);
    if (!group) continue;
    if (!drawn.has(group)) {
      drawn.set(group, drawGroup(group));
      list.append(drawn.get(group).card);
    }
    const { card, show } = drawn.get(group);
    section.hidden = false;
    show();
    const shown = [...card.querySelectorAll("[data-line]")].find((it) => it.dataset.line === line);
    document.querySelector(".target")?.classList.remove("target");
    (shown ?? card).classList.add("target");
    if (shown) shown.tabIndex = -1;
    card.scrollIntoView();
    shown?.scrollIntoView({ block: "nearest" });
    (shown ?? card.firstChild).focus({ preventScroll: true });
  }
}

/** @param {1 | -1} direction */
function takeStep(direction) {
  const count = page.steps.length;
  if (count === 0) return;
  if (direction > 0) step = (step + 1) % count;
  else step = step > 0 ? step - 1 : count - 1;
  byId("position").textContent = `${step + 1} of ${count}`;
  reveal(page.steps[step]);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
  if (event.key === "/") byId("search").select();
  else if (event.key === "n") takeStep(1);
  else if (event.key === "p") takeStep(-1);
  else return;
  event.preventDefault();
}

function search() {
  if (byId("search").value === shownQuery) return;
  showSections();
  const top = document.querySelector("header").getBoundingClientRect().bottom + scrollY;
  scrollTo(0, Math.min(scrollY, top));
}

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  search();
  document.querySelector("main summary")?.focus();
});
byId("next").addEventListener("click", () => takeStep(1));
byId("previous").addEventListener("click", () => takeStep(-1));
document.addEventListener("keydown", onKey);
addEventListener("hashchange", () => reveal(location.hash.slice(1)));
// A link to the address that is already shown changes no hash.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) reveal(location.hash.slice(1));
});

byId("position").textContent = page.steps.length === 1 ? "1 finding" : `${page.steps.length} findings`;
byId("stepper").hidden = byId("step-keys").hidden = page.steps.length === 0;
byId("tools").hidden = document.querySelector("footer").hidden = page.sections.length === 0;
showSections();
reveal(location.hash.slice(1));
