// The report's JSON, and the rows and views that the page shows of it.
// The scripts in this directory are joined into one, so they share a scope.

/**
 * @typedef {{bytes: number, blocks: number}} AllocationCount
 * @typedef {number[]} Stack Indices of frames, innermost first.
 * @typedef {{module?: number, offset: number, function?: string, file?: string, line?: number,
 *            inlined?: boolean, runtime?: boolean, source?: string}} Frame
 * @typedef {AllocationCount & {stack: Stack}} Allocations
 * @typedef {{kind: "global" | "stack" | "registers" | "mapping", root: string,
 *            steps: {blocks: number, stack: Stack}[]}} RetentionPath
 * @typedef {{status: "reported" | "suppressed" | "baseline", cycle: boolean, direct: AllocationCount,
 *            indirect: AllocationCount, stack: Stack, holds: Allocations[], encoded_blocks?: number,
 *            label?: string}} Leak
 *
 * @typedef {object} LeakReport
 * @property {Record<"direct" | "indirect" | "reachable" | "suppressed" | "baseline", AllocationCount>} totals
 * @property {"leaks" | "reclaimed" | "hidden" | "sites"} kind
 * @property {string[]} warnings
 * @property {{pid: number, command: string[]}[]} processes
 * @property {{pid: number, command: string[], reason: string}[]} unexamined
 * @property {string[]} unused_suppressions
 * @property {Leak[]} leaks
 * @property {(Allocations & {path?: RetentionPath, retained?: AllocationCount, label?: string})[]} reachable
 * @property {Frame[]} frames
 * @property {{path: string}[]} modules
 *
 * @typedef {Allocations & {kind: string, indirect: number, holds: Allocations[],
 *                          path?: RetentionPath, encodedBlocks?: number}} Row
 * @typedef {{name: string, hue: number, rows: Row[]}} View
 * @typedef {{name: string, location: string, searchText: string}} FrameText
 */

/** @type {LeakReport} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "");

/** @type {FrameText[]} */
const frameTexts = report.frames.map((frame) => {
  const path = frame.module === undefined ? "" : report.modules[frame.module].path;
  const address = `${path && `${path.split("/").at(-1)}+`}0x${frame.offset.toString(16)}`;
  const source = frame.file && frame.line ? `${frame.file}:${frame.line}` : "";
  const name = frame.function ?? address;
  const location = (source || (frame.function ? address : "")) + (frame.inlined ? " (inlined)" : "");
  return { name, location, searchText: `${name}\n${location}\n${path}`.toLowerCase() };
});

/** @param {Leak} leak @returns {Row} */
function createLeakRow(leak) {
  const kinds = {
    reported: leak.label ?? (leak.cycle ? "cycle" : "lost"),
    suppressed: "suppressed",
    baseline: "baseline",
  };
  const { stack, holds } = leak;
  return {
    ...leak.direct,
    kind: kinds[leak.status],
    indirect: leak.indirect.bytes,
    stack,
    holds,
    encodedBlocks: leak.encoded_blocks,
  };
}

/** @returns {View[]} */
function buildViews() {
  const lost = report.leaks.filter((leak) => leak.status === "reported").map(createLeakRow);
  const ignored = report.leaks.filter((leak) => leak.status !== "reported").map(createLeakRow);
  const reachable = report.reachable.map((group) => ({
    ...group,
    kind: group.label ?? "reachable",
    indirect: (group.retained ?? group).bytes - group.bytes,
    holds: [],
  }));
  return [
    { name: "Lost", hue: 10, rows: lost },
    { name: "Still reachable", hue: 185, rows: reachable },
    ...(ignored.length > 0 ? [{ name: "Ignored", hue: 250, rows: ignored }] : []),
  ];
}

/**
 * The rows in which each word of the query occurs somewhere.
 * @param {Row[]} rows @param {string} query
 */
function searchRows(rows, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return words.reduce((remaining, word) => {
    const hits = frameTexts.map((frame) => frame.searchText.includes(word));
    const hasHit = (/** @type {{stack: Stack}} */ owner) =>
      owner.stack.some((frame) => hits[frame]);
    return remaining.filter(
      (row) => hasHit(row) || row.holds.some(hasHit) || row.path?.root.toLowerCase().includes(word),
    );
  }, rows);
}
