// Turns groups into elements. Text only ever becomes text nodes.
/* global isColumn, parts */
/* exported drawGroup, drawInPages, drawText, drawing, element */

const SIGNS = { good: "✓", bad: "✗", caution: "▲" };
const ROWS_AT_FIRST = 25;
const BLOCKS_AT_FIRST = 12;
const MOST_AT_ONCE = 1000;

/**
 * The terms to highlight, and whether to draw everything at once, as paper needs.
 * @type {{terms: Term[], isWhole: boolean}}
 */
const drawing = { terms: [], isWhole: false };

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {Words} text
 * @param {Words} [column] The heading of the column that it stands in.
 */
function drawText(text, column) {
  const terms = drawing.terms.filter((term) => !term.column || !column || isColumn(column, term.column));
  const drawn = document.createDocumentFragment();
  for (const [words, tone, anchor] of parts(text)) {
    const pieces = highlighted(words, terms);
    if (anchor) drawn.append(Object.assign(element("a", "", ...pieces), { href: `#${anchor}` }));
    else if (tone === "code") drawn.append(element("code", "", ...pieces));
    else if (tone === "plain") drawn.append(...pieces);
    else drawn.append(element("span", tone, ...pieces));
  }
  return drawn;
}

/**
 * The words, with each match of a term in a `mark`.
 * @param {string} words
 * @param {Term[]} terms
 */
function highlighted(words, terms) {
  const matches = terms.flatMap((term) => [...words.matchAll(term.pattern)]).sort((a, b) => a.index - b.index);
  const pieces = [];
  let done = 0;
  for (const match of matches) {
    const [start, end] = [Math.max(match.index, done), match.index + match[0].length];
    if (start >= end) continue;
    pieces.push(words.slice(done, start), element("mark", "", words.slice(start, end)));
    done = end;
  }
  return [...pieces, words.slice(done)];
}

/**
 * Draws the first items, and returns the button that draws more.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {number} atFirst
 * @param {(item: T, index: number) => HTMLElement} draw
 */
function drawInPages(parent, items, atFirst, draw) {
  const button = element("button", "more");
  let shown = 0;
  const nextCount = () => Math.min(items.length - shown, Math.max(atFirst, shown * 3), MOST_AT_ONCE);
  const drawMore = () => {
    const drawn = items.slice(shown, shown + nextCount()).map((item, at) => draw(item, shown + at));
    parent.append(...drawn);
    shown += drawn.length;
    button.textContent = `Show ${nextCount()} more (${shown} of ${items.length} shown)`;
    button.hidden = shown === items.length;
    return drawn[0];
  };
  do drawMore();
  while (drawing.isWhole && shown < items.length);
  button.addEventListener("click", () => {
    const first = drawMore();
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
  });
  return button;
}

/**
 * A group's body is drawn when it is first opened. `show` opens it at once.
 * @param {Group} group
 */
function drawGroup(group) {
  const sign = element("span", group.tone, SIGNS[group.tone] ?? "");
  const title = element("b", "", drawText(group.title));
  const remark = element("span", "aside", drawText(group.remark));
  const card = element("details", "card", element("summary", "", sign, " ", title, " ", remark));
  const fill = () => {
    if (!card.open || card.childElementCount > 1) return;
    const body = element("div", "body");
    card.append(body, drawInPages(body, group.blocks, BLOCKS_AT_FIRST, drawBlock));
  };
  card.addEventListener("toggle", fill);
  const show = () => {
    card.open = true;
    fill();
  };
  return { card, show };
}

/** @param {Block} block */
function drawBlock(block) {
  if (block.table) return drawTable(block.table);
  if (block.code) return drawCode(block.code);
  return element("p", "", drawText(block.paragraph));
}

/** @param {Line[]} lines */
function drawCode(lines) {
  const code = element("div", "listing");
  for (const { gutter, tone, text, remarks } of lines) {
    const line = element("div", `line ${tone}`, element("span", "gutter", gutter), element("code", "", drawText(text)));
    const whole = element("div", "", line);
    whole.dataset.line = gutter;
    for (const [words, diff] of remarks) whole.append(element("div", "remark", drawText(words), drawCode(diff)));
    code.append(whole);
  }
  return code;
}

/** @param {Table} table */
function drawTable(table) {
  const headings = table.columns.map((name) => Object.assign(element("th", "", drawText(name)), { scope: "col" }));
  const drawn = element("table", "", element("thead", "", element("tr", "", ...headings)));
  const scroller = element("div", "scroller", drawn);
  const whole = element("div", table.isGrid ? "grid" : "list", scroller);
  if (table.caption !== null) {
    whole.prepend(element("h3", "", drawText(table.caption)));
    drawn.ariaLabel = whole.firstChild.textContent;
  }
  if (table.isGrid) {
    scroller.tabIndex = 0;
    whole.append(drawInPages(drawn.createTBody(), table.rows, ROWS_AT_FIRST, (row) => drawGridRow(table, row)));
  } else {
    whole.append(drawInPages(drawn, table.rows, table.shownAtFirst ?? ROWS_AT_FIRST, (row, index) => drawListRow(table, row, index)));
  }
  return whole;
}

/**
 * @param {Table} table
 * @param {number[]} row
 */
function drawGridRow(table, row) {
  const [label, ...cells] = row.map((cell) => table.cells[cell]);
  const heading = Object.assign(element("th", "", drawText(label)), { scope: "row" });
  return element("tr", "", heading, ...cells.map((cell) => element("td", parts(cell)[0]?.[1], drawText(cell))));
}

/**
 * The first row's details start open. On paper, all are.
 * @param {Table} table
 * @param {number[]} row
 * @param {number} index
 */
function drawListRow(table, row, index) {
  const cells = table.columns.map((name, column) => {
    const cell = element("td", "", element("div", "", drawText(table.cells[row[column]] ?? "", name)));
    cell.dataset.label = drawText(name).textContent;
    cell.classList.toggle("empty", cell.textContent === "");
    return cell;
  });
  const drawn = element("tbody", "", element("tr", "", ...cells));
  if (row.length > cells.length) {
    const details = element("td", "", element("pre", "", drawText(table.cells[row.at(-1)])));
    details.colSpan = cells.length;
    const below = element("tr", "details", details);
    const button = element("button", "opener", ...cells[0].firstChild.childNodes);
    const setOpen = (isOpen) => {
      button.ariaExpanded = String(isOpen);
      below.hidden = !isOpen;
    };
    setOpen(index === 0 || drawing.isWhole);
    button.addEventListener("click", () => setOpen(below.hidden));
    cells[0].firstChild.append(button);
    drawn.append(below);
  }
  return drawn;
}
