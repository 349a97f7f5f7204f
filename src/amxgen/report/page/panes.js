// The clean source and the listings as rows that carry their source line. Users' text only ever becomes text nodes.

const TOKENS = new RegExp([
  /(?<string>"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
  /(?<comment>#.*)/,
  /\b(?<keyword>and|as|class|def|elif|else|for|from|if|import|in|is|lambda|not|or|return|while|with|yield)\b/,
  /\b(?<literal>\d\w*|True|False|None)\b/,
  /\w+|[^\w"'#]+|[^]/,
].map((pattern) => pattern.source).join("|"), "g");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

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

// The browser lays out only the sheets that are in view, which is most of the time that a long kernel takes to open.
function inSheets(rows, size = 50) {
  return Array.from({ length: Math.ceil(rows.length / size) }, (_, n) => {
    const sheet = element("div", "sheet", ...rows.slice(n * size, (n + 1) * size));
    sheet.style.setProperty("--rows", sheet.childElementCount);
    return sheet;
  });
}

function executedByLine(side) {
  const totals = new Map();
  for (const { lines, repeats } of side.code) {
    for (const line of lines) totals.set(line, (totals.get(line) ?? 0) + repeats);
  }
  return totals;
}

function sourceRows(numbers, sources, sides) {
  const executed = sides.map(executedByLine);
  const width = count(Math.max(...executed.flatMap((totals) => [...totals.values()]))).length + 1;
  const files = numbers.map((number) => {
    const rows = highlighted(sources[number].text).map((pieces, n) => {
      const line = `${number}:${n + 1}`;
      const counts = executed.map((totals, side) =>
        element("span", `count soc${side % 3}`, (totals.has(line) ? count(totals.get(line)) : "").padEnd(width)));
      const row = element("div", "row", ...counts, element("span", "faint", `${String(n + 1).padStart(3)}  `), ...pieces);
      if (executed.some((totals) => totals.has(line))) {
        Object.assign(row, { tabIndex: 0, role: "button" }).dataset.line = line;
      }
      return row;
    });
    return element("div", "", element("div", "file", sources[number].name), ...inSheets(rows));
  });
  if (!files.length) return element("div", "row faint", "The clean source is not shown: see the note above.");
  return element("div", "", ...files);
}

function listingRows(side) {
  const width = count(side.span).length;
  let position = 0;
  const row = () => {
    const instr = side.code[position], mnemonic = element("span", "mnemonic", instr.mnemonic);
    mnemonic.style.borderColor = `var(--${instr.colour})`;
    const cycle = element("span", "faint", count(side.firstIssues[position]).padStart(width));
    const made = element("div", "row", cycle, mnemonic, instr.text.slice(instr.mnemonic.length));
    made.title = instr.place;
    Object.assign(made.dataset, { line: instr.line, caller: instr.lines[0], position: position++ });
    return made;
  };
  const rows = (nodes) => nodes.flatMap((node) => {
    if (typeof node === "number") return inSheets(Array.from({ length: node }, row));
    const loop = element("details", "", element("summary", "", `loop of ${plural(node.trips, "trip")}`), ...rows(node.body));
    loop.open = true;
    return loop;
  });
  return element("div", "", ...rows(side.loops));
}

// Marks the rows of one source line, and brings the exact or else the first one into view unless it was clicked.
function markRows(pane, line, exact, clicked) {
  const picked = [];
  for (const row of pane.querySelectorAll("[data-line]")) {
    if (row.classList.toggle("picked", line !== null && [row.dataset.line, row.dataset.caller].includes(line))) picked.push(row);
    row.classList.toggle("exact", exact !== null && row.dataset.position === String(exact));
  }
  if (!pane.contains(clicked)) reveal(pane, pane.querySelector(".exact") ?? picked[0]);
}

function reveal(pane, target) {
  if (!target) return;
  for (let loop = target.closest("details"); loop; loop = loop.parentElement.closest("details")) loop.open = true;
  pane.scrollTop += target.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
}
