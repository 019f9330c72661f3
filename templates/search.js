// Finds the groups and rows that hold every term of a search.
/* exported parts, searchGroup, searchTerms */

/** @typedef {string | [string, string, string | null][]} Words Plain, or parts with a tone and a link. */
/** @typedef {{caption: Words | null, isGrid: boolean, shownAtFirst: number | null, columns: Words[], cells: Words[], rows: number[][]}} Table */
/** @typedef {{gutter: string, tone: string, text: Words, remarks: [Words, Line[]][]}} Line */
/** @typedef {{paragraph?: Words, code?: Line[], table?: Table}} Block */
/** @typedef {{tone: string, title: Words, remark: Words, anchor: string | null, isOpen: boolean, blocks: Block[]}} Group */
/** @typedef {{word: string, column: string | null, isPartial: boolean, pattern: RegExp}} Term One word of a search. */

/** What words are made of. With `-` among them, `view` does not find `auditors-view`. */
const LETTER = "[\\p{L}\\p{N}_\\-]";

/** @param {Words} text */
function parts(text) {
  return typeof text === "string" ? [[text, "plain", null]] : text;
}

/** @param {Words} text */
function plain(text) {
  return parts(text).map(([words]) => words).join("");
}

/**
 * A term matches whole words. One that is no whole word anywhere in `groups` matches parts of words.
 * @param {string} query
 * @param {Group[]} groups
 * @returns {Term[]}
 */
function searchTerms(query, groups) {
  const tables = groups.flatMap((group) => group.blocks).flatMap((block) => block.table ?? []);
  const terms = [];
  // Phones type curly quotes, and the id of a matrix's cell has a colon after the matrix's own.
  for (const typed of query.replace(/[“”]/g, '"').split(/\s+/)) {
    let [word, column] = [typed.replace(/(?<!:):$/, ""), null];
    if (word === "") continue;
    const [, name, rest] = /^([a-z]+):([^:].*)$/i.exec(word) ?? [];
    if (name && tables.some((table) => table.columns.some((it) => isColumn(it, name)))) [word, column] = [rest, name];
    const whole = { word, column, isPartial: false, pattern: pattern(word, true) };
    const isWhole = groups.some((group) => searchGroup(group, [whole]));
    terms.push(isWhole ? whole : { ...whole, isPartial: true, pattern: pattern(word, false) });
  }
  return terms;
}

/**
 * @param {Words} heading
 * @param {string} name
 */
function isColumn(heading, name) {
  return plain(heading).toLowerCase().startsWith(name.toLowerCase());
}

/**
 * A page leaves a namespace out where that is unambiguous, so `Shop::User::"a"` finds `User::"a"`.
 * @param {string} word A `*` in it stands for any letters.
 * @param {boolean} isWhole
 */
function pattern(word, isWhole) {
  const source = (text) => text.replace(/[\\^$.+?()[\]{}|/]/g, "\\$&").replace(/\*+/g, `${LETTER}*`);
  const isLetter = (letter) => isWhole && new RegExp(`${LETTER}|\\*`, "u").test(letter);
  const before = isLetter(word[0]) ? `(?<!${LETTER})` : "";
  const after = isLetter(word.at(-1)) ? `(?!${LETTER})` : "";
  const short = /^(?:\w+::)+(\w+::".*)$/.exec(word)?.[1];
  const unqualified = short ? `|(?<![\\w:])${source(short)}` : "";
  return new RegExp(`(?:${before}${source(word)}${unqualified})${after}`, "giu");
}

/**
 * @param {string} text
 * @param {Term} term
 */
function holds(text, term) {
  return text.search(term.pattern) >= 0;
}

/**
 * The group with only the rows that match, and how many matches that is. Nothing if it has none.
 * @param {Group} group
 * @param {Term[]} terms
 * @returns {{group: Group, count: number} | undefined}
 */
function searchGroup(group, terms) {
  const title = plain(group.title);
  const blocks = [];
  let count = 0;
  for (const block of group.blocks) {
    if (!block.table) {
      blocks.push(block);
      continue;
    }
    const rows = searchRows(block.table, title, terms);
    if (rows.length > 0) {
      blocks.push({ table: { ...block.table, rows } });
      count += rows.length;
    }
  }
  if (count > 0) return { group: { ...group, blocks, isOpen: true }, count };
  const prose = [title, plain(group.remark), ...group.blocks.map(blockText)].join("\n");
  if (!terms.every((term) => !term.column && holds(prose, term))) return undefined;
  return { group: { ...group, isOpen: true }, count: 1 };
}

/** @type {WeakMap<Table, string[]>} */
const plainCells = new WeakMap();

/**
 * A term that the table's labels hold is true of every row, unless it names one of the columns.
 * @param {Table} table
 * @param {string} title
 * @param {Term[]} terms
 */
function searchRows(table, title, terms) {
  if (!plainCells.has(table)) plainCells.set(table, table.cells.map(plain));
  const labels = [title, table.caption ?? "", ...(table.isGrid ? table.columns : [])].map(plain).join("\n");
  let rows = table.rows;
  for (const term of terms) {
    const columns = [...table.columns.keys()].filter((at) => !term.column || isColumn(table.columns[at], term.column));
    const namesColumn = term.column && columns.length > 0;
    if (!namesColumn && holds(labels, term)) continue;
    const matches = plainCells.get(table).map((cell) => holds(cell, term));
    rows = rows.filter((row) => columns.some((column) => matches[row[column]]));
  }
  return rows;
}

/** @param {Block} block */
function blockText(block) {
  return block.code ? block.code.map((line) => plain(line.text)).join("\n") : plain(block.paragraph ?? "");
}
