// Fills in the summary, and connects the controls to the flame graph and the table.

const PROCESSES_LISTED = 5;

function showSummary() {
  const lines = report.processes.map(({ pid, command }) => `${command.join(" ")} (pid ${pid})`);
  const unlisted = lines.splice(PROCESSES_LISTED).length;
  if (unlisted > 0) lines.push(`and ${formatNumber(unlisted)} more`);
  getElement("processes").append(lines.join("\n"));
  if (lines.length > 0) document.title += `: ${lines[0]}`;
  const warnings = [
    ...report.unexamined.map(
      ({ pid, command, reason }) =>
        `process ${pid} (${command.join(" ")}) was not examined: ${reason}`,
    ),
    ...report.warnings,
    ...report.unused_suppressions.map((entry) => `unused suppression ${entry}`),
  ];
  getElement("warnings").append(...warnings.map((warning) => createElement("li", "", warning)));

  /** @param {string} title @param {AllocationCount} count @param {boolean} isLeak */
  function addTotal(title, { bytes, blocks }, isLeak) {
    const size = createElement("dd", "bytes", formatSize(bytes));
    size.title = formatQuantity(bytes, "byte");
    const count = createElement("dd", "blocks", formatQuantity(blocks, "block"));
    const className = isLeak && blocks > 0 ? "lost" : "";
    getElement("totals").append(createElement("div", className, createElement("dt", "", title), size, count));
  }
  const { direct, indirect, reachable, suppressed, baseline } = report.totals;
  if (report.kind === "hidden") {
    addTotal("Used while unreachable", direct, true);
  } else if (report.kind === "sites") {
    addTotal("Unreachable", direct, true);
    addTotal("Live", reachable, false);
  } else if (report.kind === "reclaimed") {
    addTotal("Lost (estimate)", direct, true);
    addTotal("Still reachable (estimate)", reachable, false);
  } else {
    addTotal("Directly lost", direct, true);
    addTotal("Indirectly lost", indirect, true);
    addTotal("Still reachable", reachable, false);
  }
  if (suppressed.blocks > 0) addTotal("Suppressed", suppressed, false);
  if (baseline.blocks > 0) addTotal("In the baseline", baseline, false);
}

function connectControls() {
  const search = /** @type {HTMLInputElement} */ (getElement("search"));
  const calleeFirst = /** @type {HTMLInputElement} */ (getElement("callee-first"));
  const table = new StackTable();
  const views = buildViews();
  let current = views.find((view) => view.rows.length > 0) ?? views[0];
  const tabs = views.map((view) =>
    createButton(`${view.name} (${formatNumber(view.rows.length)})`, () => show(view)),
  );

  /** @param {View} view */
  function show(view) {
    current = view;
    tabs.forEach((tab, index) => (tab.ariaPressed = String(views[index] === view)));
    const rows = searchRows(view.rows, search.value);
    getElement("matches").textContent =
      `${formatNumber(rows.length)} of ${formatQuantity(view.rows.length, "stack")}`;
    showFlameGraph(rows, view.hue, calleeFirst.checked);
    table.show(rows);
  }

  getElement("views").append(...tabs);
  search.addEventListener("input", () => show(current));
  calleeFirst.addEventListener("change", () => show(current));
  show(current);
}

showSummary();
connectControls();
