// A flame graph whose widths are bytes, with either callers or callees on top.

const FLAME_ROW_PIXELS = 22;
// Narrower frames could not be seen, and would make a large report slow.
const MIN_FRAME_SHARE = 0.002;

/** @typedef {{bytes: number, frames: Stack}} FlameGroup The frames from the top row down. */

/** A function as called through one path. Its children are computed when first drawn. */
class FlameNode {
  bytes = 0;
  depth = 0;
  /** @type {FlameGroup[]} */
  groups = [];
  /** @type {FlameNode[] | undefined} */
  #children;

  /** @param {string} name @param {FlameNode} [parent] */
  constructor(name, parent) {
    this.name = name;
    this.parent = parent;
    if (parent) this.depth = parent.depth + 1;
  }

  /** @param {FlameGroup} group */
  add(group) {
    this.bytes += group.bytes;
    this.groups.push(group);
  }

  get children() {
    this.#children ??= this.#findChildren();
    return this.#children;
  }

  #findChildren() {
    /** @type {Map<string, FlameNode>} */
    const children = new Map();
    for (const group of this.groups) {
      const frame = group.frames.at(this.depth);
      if (frame === undefined) continue;
      const { name } = frameTexts[frame];
      const child = children.get(name) ?? new FlameNode(name, this);
      children.set(name, child);
      child.add(group);
    }
    return [...children.values()].sort((a, b) => b.bytes - a.bytes);
  }
}

/** @param {Row[]} rows @param {number} hue @param {boolean} isCalleeFirst */
function showFlameGraph(rows, hue, isCalleeFirst) {
  const root = new FlameNode("all");
  for (const { bytes, stack } of rows.flatMap((row) => [row, ...row.holds])) {
    // The callee-first view starts at the program's own code, and not at the library that it calls.
    root.add({ bytes, frames: isCalleeFirst ? getProgramFrames(stack) : [...stack].reverse() });
  }

  /** @param {FlameNode} focus */
  function zoomTo(focus) {
    const canvas = createElement("div", "");
    let depth = 0;

    /** @param {FlameNode} node @param {number} left @param {number} width */
    function drawFrame(node, left, width) {
      const share = ((100 * node.bytes) / root.bytes).toFixed(1);
      const shade = [...node.name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 36;
      const frame = createButton(node.name, () => zoomTo(node));
      frame.title = `${node.name}\n${formatQuantity(node.bytes, "byte")} (${share}%)`;
      Object.assign(frame.style, {
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: `${node.depth * FLAME_ROW_PIXELS}px`,
        background: `hsl(${hue + shade} ${node.depth < focus.depth ? 15 : 75}% 74%)`,
      });
      canvas.append(frame);
      depth = Math.max(depth, node.depth + 1);
    }

    /** @param {FlameNode} node @param {number} left */
    function drawTree(node, left) {
      drawFrame(node, left, node.bytes / focus.bytes);
      for (const child of node.children) {
        if (child.bytes / focus.bytes < MIN_FRAME_SHARE) break;
        drawTree(child, left);
        left += child.bytes / focus.bytes;
      }
    }

    for (let node = focus.parent; node; node = node.parent) drawFrame(node, 0, 1);
    if (focus.bytes > 0) drawTree(focus, 0);
    canvas.style.height = `${depth * FLAME_ROW_PIXELS}px`;
    getElement("flame").replaceChildren(depth > 0 ? canvas : "Nothing to show.");
  }

  zoomTo(root);
}
