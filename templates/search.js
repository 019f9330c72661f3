// Finds the groups and rows that hold every word of a search.
/* exported parts, searchGroup, searchWords */

/** @typedef {string | [string, string, string | null][]} Words Plain, or parts with a tone and a link. */
/** @typedef {{caption: Words | null, isGrid: boolean, shownAtFirst: number | null, columns: Words[], cells: Words[], rows: number[][]}} Table */
/** @typedef {{gutter: string, tone: string, text: Words, remarks: [Words, Line[]][]}} Line */
/** @typedef {{paragraph?: Words, code?: Line[], table?: Table}} Block */
/** @typedef {{tone: string, title: Words, remark: Words, anchor: string | null, isOpen: boolean, blocks: Block[]}} Group */

/** @param {Words} text */
function parts(text) {
  return typeof text === "string" ? [[text, "plain", null]] : text;
}

/** @param {Words} text */
function folded(text) {
  return parts(text).map(([words]) => words).join("").toLowerCase();
}

/** @param {string} query */
function searchWords(query) {
  // Phones type curly quotes, and the id of a matrix's cell has a colon after the matrix's own.
  const words = query.toLowerCase().replace(/[“”]/g, '"').split(/\s+/);
  return words.map((word) => word.replace(/(?<!:):$/, "")).filter((word) => word !== "");
}

/**
 * A page leaves a namespace out where that is unambiguous, so `shop::user::"a"` finds `user::"a"`.
 * @param {string} word
 * @returns {(text: string) => boolean}
 */
function matcher(word) {
  const short = /^(?:\w+::)+(\w+::".*)$/.exec(word)?.[1];
  if (!short) return (text) => text.includes(word);
  return (text) => text.includes(word) || text.startsWith(short) || text.includes(` ${short}`) || text.includes(`\n${short}`);
}

/**
 * The group with only the rows that match, and how many matches that is. Nothing if it has none.
 * @param {Group} group
 * @param {string[]} words
 * @returns {{group: Group, count: number} | undefined}
 */
function searchGroup(group, words) {
  const title = folded(group.title);
  const blocks = [];
  let count = 0;
  for (const block of group.blocks) {
    if (!block.table) {
      blocks.push(block);
      continue;
    }
    const rows = searchRows(block.table, words.filter((word) => !title.includes(word)));
    if (rows.length > 0) {
      blocks.push({ table: { ...block.table, rows } });
      count += rows.length;
    }
  }
  if (count > 0) return { group: { ...group, blocks, isOpen: true }, count };
  const prose = [title, folded(group.remark), ...group.blocks.map(blockText)].join("\n");
  if (!words.every((word) => prose.includes(word))) return undefined;
  return { group: { ...group, isOpen: true }, count: 1 };
}

/** @type {WeakMap<Table, string[]>} */
const foldedCells = new WeakMap();

/**
 * @param {Table} table
 * @param {string[]} words
 */
function searchRows(table, words) {
  if (!foldedCells.has(table)) foldedCells.set(table, table.cells.map(folded));
  const labels = [table.caption ?? "", ...(table.isGrid ? table.columns : [])].map(folded).join("\n");
  let rows = table.rows;
  for (const matches of words.map(matcher).filter((matches) => !matches(labels))) {
    const holds = foldedCells.get(table).map(matches);
    rows = rows.filter((row) => row.some((cell, column) => column < table.columns.length && holds[cell]));
  }
  return rows;
}

/** @param {Block} block */
function blockText(block) {
  return block.code ? codeText(block.code) : folded(block.paragraph ?? "");
}

/**
 * @param {Line[]} lines
 * @returns {string}
 */
function codeText(lines) {
  return lines.map((line) => folded(line.text)).join("\n");
}
