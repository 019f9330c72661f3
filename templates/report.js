// Shows the sections, and wires up the search, links, stepping and printing.
/* global drawGroup, drawInPages, drawText, drawing, element, searchGroup, searchTerms */

const GROUPS_AT_FIRST = 50;
const MOST_OPEN = 8;
const TYPING_PAUSE_MS = 120;

const byId = (id) => document.getElementById(id);
/** @type {{sections: {title: Words, groups: Group[]}[], steps: string[], searchCaveat: Words | null}} */
const page = JSON.parse(byId("data").textContent);

/** For each section, its elements, and the groups that are drawn in it. */
let views = [];
let shownQuery = "";
let step = -1;
/** The links that were followed, by the key that each left in its history entry. */
const followed = new Map();
/** While the page is being printed: how to put the screen back. */
let restoreScreen = null;

function showSections() {
  shownQuery = byId("search").value;
  drawing.terms = searchTerms(shownQuery, page.sections.flatMap((section) => section.groups));
  views = page.sections.map(drawSection);
  document.querySelector("main").replaceChildren(...views.map((view) => view.section));
  document.querySelector("nav").replaceChildren(...views.map((view) => view.link));
  const count = views.reduce((sum, view) => sum + view.count, 0);
  byId("found").replaceChildren(...(drawing.terms.length > 0 ? searchSummary(count) : []));
}

/** @param {number} count */
function searchSummary(count) {
  const summary = [count === 1 ? "1 match" : `${count || "No"} matches`];
  const partial = drawing.terms.filter((term) => term.isPartial).map((term) => `“${term.word}”`);
  if (count > 0 && partial.length > 0) summary.push(`, with ${partial.join(" and ")} only as part of a word`);
  if (page.searchCaveat) summary.push(". ", drawText(page.searchCaveat));
  return summary;
}

/**
 * @param {{title: Words, groups: Group[]}} section
 * @param {number} index
 */
function drawSection({ title, groups }, index) {
  const [id, terms] = [`section-${index}`, drawing.terms];
  const matches = [];
  for (const group of groups) {
    const match = terms.length > 0 ? searchGroup(group, terms) : { group, count: 1 };
    if (match) matches.push({ ...match, whole: group });
  }
  const count = matches.reduce((sum, match) => sum + match.count, 0);
  const list = element("div", "");
  const drawn = new Map();
  let opened = 0;
  const more = drawInPages(list, matches, GROUPS_AT_FIRST, ({ group, whole }) => {
    if (!drawn.has(whole)) drawn.set(whole, drawGroup(group));
    if (drawing.isWhole || (group.isOpen && opened++ < MOST_OPEN)) drawn.get(whole).show();
    return drawn.get(whole).card;
  });
  const heading = Object.assign(element("h2", "", drawText(title)), { id, tabIndex: -1 });
  const section = element("section", "", heading, list, more);
  const link = element("a", "", drawText(title), terms.length > 0 ? ` (${count})` : "");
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

/** A printout has every group and every row, whatever was searched for or left closed. */
function showWhole() {
  if (restoreScreen) return;
  const main = document.querySelector("main");
  const [shown, terms, focused, top] = [[...main.children], drawing.terms, document.activeElement, scrollY];
  Object.assign(drawing, { terms: [], isWhole: true });
  main.replaceChildren(...page.sections.map((section, index) => drawSection(section, index).section));
  restoreScreen = () => {
    restoreScreen = null;
    Object.assign(drawing, { terms, isWhole: false });
    main.replaceChildren(...shown);
    focused.focus({ preventScroll: true });
    scrollTo(0, top);
  };
}

/** @param {MouseEvent} event */
function onClick(event) {
  const link = event.target.closest("a");
  if (!link) return;
  // A link to the address that is already shown changes no hash.
  if (link.hash === location.hash) return reveal(location.hash.slice(1));
  // Entries outlive a reload, so the key includes when the page was loaded.
  const key = `${performance.timeOrigin}:${followed.size}`;
  followed.set(key, link);
  history.replaceState(key, "");
}

/** Going back returns to the link that was followed. */
function onNavigation() {
  const link = followed.get(history.state);
  if (!link?.isConnected) return reveal(location.hash.slice(1));
  document.querySelector(".target")?.classList.remove("target");
  link.focus();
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
document.addEventListener("click", onClick);
addEventListener("hashchange", onNavigation);
addEventListener("beforeprint", showWhole);
addEventListener("afterprint", () => restoreScreen?.());
matchMedia("print").addEventListener("change", (print) => (print.matches ? showWhole() : restoreScreen?.()));

byId("position").textContent = page.steps.length === 1 ? "1 finding" : `${page.steps.length} findings`;
byId("stepper").hidden = byId("step-keys").hidden = page.steps.length === 0;
byId("tools").hidden = document.querySelector("footer").hidden = page.sections.length === 0;
showSections();
reveal(location.hash.slice(1));
