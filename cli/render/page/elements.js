// Builds elements. A report's text only ever becomes text nodes, never markup.

/** @param {string} id */
function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** @param {string} label @param {() => void} onClick */
function createButton(label, onClick) {
  const node = createElement("button", "", label);
  node.addEventListener("click", onClick);
  return node;
}

/** @param {number} count */
function formatNumber(count) {
  return count.toLocaleString("en");
}

/** @param {number} count @param {string} noun */
function formatQuantity(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
function formatSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 4);
  if (power < 1) return formatQuantity(bytes, "byte");
  return `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/**
 * The program's own frames, or all if it has none.
 * @param {Stack} stack
 */
function getProgramFrames(stack) {
  const own = stack.filter((frame) => !report.frames[frame].runtime);
  return own.length > 0 ? own : stack;
}

/**
 * "file:line: function \u2190 caller \u2190 caller".
 * @param {Stack} stack
 */
function describeSite(stack) {
  const frames = getProgramFrames(stack).slice(0, 3);
  if (frames.length === 0) return "(no stack was recorded)";
  const { file, line } = report.frames[frames[0]];
  const names = frames.map((frame) => frameTexts[frame].name).join(" \u2190 ");
  return file && line ? `${file.split("/").at(-1)}:${line}: ${names}` : names;
}

/**
 * The source line of the program's innermost frame, if the report has it.
 * @param {Stack} stack
 */
function createSourceLine(stack) {
  const source = report.frames[getProgramFrames(stack)[0]]?.source;
  return source ? [createElement("code", "source", source)] : [];
}

/** @param {Stack} stack */
function createStackList(stack) {
  const items = stack.map((frame) => {
    const { name, location } = frameTexts[frame];
    if (report.frames[frame].runtime) return createElement("li", "location", name);
    return createElement("li", "", `${name} `, createElement("span", "location", location));
  });
  return Object.assign(createElement("ol", "stack", ...items), { start: 0 });
}

/**
 * Builds its contents on first opening, since most are never opened.
 * @param {string} summary @param {() => Node[]} contents
 */
function createDisclosure(summary, contents) {
  const node = createElement("details", "", createElement("summary", "", summary));
  node.addEventListener("toggle", () => contents().forEach((part) => node.append(part)), {
    once: true,
  });
  return node;
}
