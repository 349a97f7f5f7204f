// The clean source and the listings, as rows that carry their source line. Each pane is one stop of the Tab key.

const TOKENS = new RegExp([
  /(?<string>"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
  /(?<comment>#.*)/,
  /\b(?<keyword>and|as|class|def|elif|else|for|from|if|import|in|is|lambda|not|or|return|while|with|yield)\b/,
  /\b(?<literal>\d\w*|True|False|None)\b/,
  /\w+|[^\w"'#]+|[^]/,
].map((pattern) => pattern.source).join("|"), "g");

// For each line of Python, its coloured pieces.
function highlighted(text) {
  const lines = [[]];
  for (const match of text.trimEnd().matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    match[0].split("\n").forEach((piece, n) => {
      if (n) lines.push([]);
      lines.at(-1).push(kind ? element("span", kind, piece) : piece);
    });
  }
  return lines;
}

function executedByLine(side) {
  const totals = new Map();
  for (const { lines, repeats } of side.code) {
    for (const line of lines) totals.set(line, (totals.get(line) ?? 0) + repeats);
  }
  return totals;
}

// A line that is too long wraps beneath its own text, and leaves the figures in the margin clear.
function paneRow(margin, text, data) {
  const row = element("div", "row", element("span", "margin", ...margin), element("span", "text", ...text));
  if (data) Object.assign(Object.assign(row, { tabIndex: -1, role: "button" }).dataset, data);
  return row;
}

function sourceRows(numbers, sides) {
  const executed = sides.map(executedByLine);
  const width = count(Math.max(...executed.flatMap((totals) => [...totals.values()]))).length + 1;
  if (!numbers.length) return [element("div", "row faint", "The clean source is not shown: see the note above.")];
  return numbers.map((number) => {
    const rows = highlighted(sources[number].text).map((pieces, n) => {
      const line = `${number}:${n + 1}`, place = element("span", "faint", `${String(n + 1).padStart(3)}  `);
      const counts = executed.map((totals, side) =>
        element("span", `count soc${side % 4}`, (totals.has(line) ? count(totals.get(line)) : "").padEnd(width)));
      return paneRow([...counts, place], pieces, executed.some((totals) => totals.has(line)) && { line });
    });
    return element("div", "", element("div", "file", sources[number].name), ...rows);
  });
}

function listingRows(side) {
  const width = Math.max(...side.code.map(({ first }) => count(first).length));
  let next = 0;
  const row = () => {
    const { mnemonic, colour, first, text, line, lines, position, place } = side.code[next++];
    const word = element("span", "mnemonic", mnemonic), cycle = element("span", "faint", count(first).padStart(width));
    word.style.borderColor = `var(--${colour})`;
    const made = paneRow([cycle], [word, text.slice(mnemonic.length)], { line, caller: lines[0], position });
    return Object.assign(made, { title: place });
  };
  const rows = (nodes) => nodes.flatMap((node) => {
    if (typeof node === "number") return Array.from({ length: node }, row);
    const summary = Object.assign(element("summary", "", `loop of ${plural(node.trips, "trip")}`), { tabIndex: -1 });
    return Object.assign(element("details", "", summary, ...rows(node.body)), { open: true });
  });
  return rows(side.loops);
}

const rowOf = (pane, line) => [...pane.querySelectorAll("[data-line]")].find((row) => row.dataset.line === line);

// What the arrow keys can reach: not the rows of a closed loop.
function stopsIn(pane) {
  const around = (stop) => (stop.matches("summary") ? stop.parentElement : stop).parentElement;
  const stops = [...pane.querySelectorAll("[data-line], summary")];
  return stops.filter((stop) => !around(stop).closest("details:not([open])"));
}

function makeTabStop(pane, row) {
  pane.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  row.tabIndex = 0;
}

// Marks the rows of a source line, the exact instruction, and the rows that `isBlamed`. The pane scrolls to them
// unless the selection was made in it.
function markRows(pane, line, exact, isBlamed, origin) {
  for (const row of pane.querySelectorAll("[data-line]")) {
    row.classList.toggle("picked", Boolean(line) && [row.dataset.line, row.dataset.caller].includes(line));
    row.classList.toggle("exact", row.dataset.position === String(exact));
    row.classList.toggle("blamed", isBlamed(row.dataset));
  }
  if (pane !== origin) reveal(pane, pane.querySelector(".exact") ?? pane.querySelector(".picked"));
}

function reveal(pane, row) {
  if (!row) return;
  for (let loop = row.closest("details"); loop; loop = loop.parentElement.closest("details")) loop.open = true;
  pane.scrollTop += row.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  makeTabStop(pane, row);
}

function focusRow(pane, row) {
  makeTabStop(pane, row);
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function focusLine(pane, line) {
  reveal(pane, rowOf(pane, line));
  pane.parentElement.scrollIntoView({ block: "nearest" });
  focusRow(pane, rowOf(pane, line));
}
