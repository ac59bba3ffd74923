// The sortable table of stacks. A row opens to its frames, what it holds and what holds it.

const ROWS_PER_PAGE = 200;
const ROOT_PHRASES = {
  global: "the global",
  stack: "the stack of",
  registers: "a register of",
  mapping: "the mapping",
};

/** @typedef {{title: string, className: string, value: (row: Row) => number | string}} Column */

/** @type {Column[]} */
const COLUMNS = [
  { title: "Retained bytes", className: "number", value: (row) => row.bytes + row.indirect },
  { title: "Own bytes", className: "number", value: (row) => row.bytes },
  { title: "Blocks", className: "number", value: (row) => row.blocks },
  { title: "Kind", className: "kind", value: (row) => row.kind },
  { title: "Allocated by", className: "site", value: (row) => describeSite(row.stack) },
];

/** @param {string} label @param {Stack} stack */
function createLabelledStack(label, stack) {
  return createDisclosure(`${label} from ${describeSite(stack)}`, () => [
    ...createSourceLine(stack),
    createStackList(stack),
  ]);
}

/** @param {RetentionPath} path */
function createPathDetails(path) {
  const steps = path.steps.map(({ blocks, stack }) => {
    const label = blocks === 1 ? "a block" : `a chain of ${formatQuantity(blocks, "block")}`;
    return createElement("li", "", createLabelledStack(label, stack));
  });
  return [
    createElement("h3", "", `Held by ${ROOT_PHRASES[path.kind]} ${path.root}`),
    createElement("ol", "path", ...steps),
  ];
}

/** @param {Row} row */
function createRowDetails(row) {
  const held = row.holds.map(({ bytes, blocks, stack }) =>
    createLabelledStack(`${formatQuantity(bytes, "byte")} in ${formatQuantity(blocks, "block")}`, stack),
  );
  return [
    createStackList(row.stack),
    ...(row.encodedBlocks
      ? [createElement("p", "hint", `An encoded pointer may lead to ${row.encodedBlocks} of these blocks.`)]
      : []),
    ...(held.length > 0
      ? [createElement("h3", "", "Lost indirectly through these blocks"), ...held]
      : []),
    ...(row.path ? createPathDetails(row.path) : []),
  ];
}

/** @param {Row} row */
function createTableRow(row) {
  const cells = COLUMNS.map(({ className, value }) => {
    const content = value(row);
    const text = typeof content === "number" ? formatNumber(content) : content;
    if (className !== "site") return createElement("td", className, text);
    const details = createDisclosure(text, () => createRowDetails(row));
    details.firstElementChild?.append(...createSourceLine(row.stack));
    return createElement("td", className, details);
  });
  return createElement("tr", "", ...cells);
}

class StackTable {
  /** @type {Row[]} */
  #rows = [];
  #column = COLUMNS[0];
  #descending = true;
  #headers = COLUMNS.map((column) =>
    createElement(
      "th",
      column.className,
      createButton(column.title, () => this.#sortBy(column)),
    ),
  );

  constructor() {
    getElement("columns").append(...this.#headers);
    getElement("more").addEventListener("click", () => this.#showMore());
  }

  /** @param {Row[]} rows */
  show(rows) {
    const sign = this.#descending ? -1 : 1;
    this.#rows = rows
      .map((row) => ({ row, key: this.#column.value(row) }))
      .sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)))
      .map(({ row }) => row);
    const order = this.#descending ? "descending" : "ascending";
    this.#headers.forEach((header, index) => {
      header.ariaSort = COLUMNS[index] === this.#column ? order : null;
    });
    getElement("rows").replaceChildren();
    this.#showMore();
  }

  /** @param {Column} column */
  #sortBy(column) {
    this.#descending = column === this.#column ? !this.#descending : column.className === "number";
    this.#column = column;
    this.show(this.#rows);
  }

  #showMore() {
    const body = getElement("rows");
    const shown = body.childElementCount;
    body.append(...this.#rows.slice(shown, shown + ROWS_PER_PAGE).map(createTableRow));
    getElement("more").hidden = body.childElementCount === this.#rows.length;
  }
}
