// Unpacks what explorer.py wrote, and sorts each SoC's part of it into the rows of a timeline.

const { sources, waits } = JSON.parse(document.getElementById("shared-data").textContent);
// A 16-bit tile is every other row of Z, so the even and the odd rows are drawn apart.
const REGISTER_FILES = [["X", 8], ["Y", 8], ["Z even", 32], ["Z odd", 32]];

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const data = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
  for (const side of data.sides) {
    side.code.forEach((instr, position) =>
      Object.assign(instr, { position, line: instr.lines.at(-1), mnemonic: instr.text.split(" ")[0] }));
    side.events = eventsOf(side, data.causes);
    side.rows = [foldRow(side), ...portRows(side, data.ports), stallRow(side), ...registerRows(side)];
    for (const row of side.rows) {
      row.items.sort((a, b) => a.start - b.start);
      row.longest = row.items.reduce((longest, item) => Math.max(longest, item.stop - item.start), 0);
    }
  }
  return data;
}

function runningSums(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

// The first place in a sorted list at which `reached` holds.
function firstWhere(list, reached) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reached(list[middle])) high = middle; else low = middle + 1;
  }
  return low;
}

// The executed instructions, in program order. `call` is -1 or 1 for one that has wrapped round from a neighbour.
function eventsOf({ events: columns, code, period }, causes) {
  const [indices, positions, issues] = [columns.index, columns.position, columns.issue].map(runningSums);
  return indices.map((index, n) => {
    const laps = Math.floor(issues[n] / period);
    return {
      index, instr: code[positions[n]], start: issues[n] - laps * period, call: -laps, half: columns.half[n],
      busy: columns.busy[n], stall: columns.stall[n], waited: columns.waited[n], cause: causes[columns.cause[n]],
      culprit: index + columns.culprit[n],
    };
  });
}

// The instruction that this one waited for, if there is one and the page holds it.
function culpritOf(side, event) {
  if (!(event.stall || event.waited) || !waits[event.cause].blames) return null;
  const found = side.events[firstWhere(side.events, (one) => one.index >= event.culprit)];
  return found?.index === event.culprit ? found : null;
}

// What runs past the end of the period goes on at its start.
function addWrapped(row, event, length, period, register) {
  const { start, instr: { colour } } = event, stop = start + Math.min(length, period);
  row.items.push({ start, stop: Math.min(stop, period), colour, event, length, register });
  if (stop > period) row.items.push({ start: 0, stop: stop - period, colour, event, length, register });
}

function foldRow(side) {
  side.folds.forEach((fold, number) => { fold.number = number; });
  return { kind: "folds", name: "loops", items: side.folds };
}

function portRows(side, names) {
  const rows = names.map((name) => ({ kind: "port", name: `${name} port`, items: [] }));
  for (const event of side.events) {
    for (const port of event.instr.ports) addWrapped(rows[port], event, event.busy, side.period);
  }
  return rows;
}

function stallRow({ events, period, coreStall }) {
  const stall = (start, stop, cause, event) => ({ start, stop, cause, colour: `stall-${waits[cause].colour}`, event });
  const items = events.filter((one) => one.stall).map((one) => stall(one.start - one.stall, one.start, one.cause, one));
  if (coreStall) items.push(stall(period, period + coreStall, "the core", null));
  return { kind: "stalls", name: "stalls", items };
}

function registerRows({ lives, events, period }) {
  const rows = REGISTER_FILES.map(([name, registers]) => ({ kind: "registers", name, registers, items: [] }));
  runningSums(lives.writer).forEach((writer, n) => {
    const register = lives.register[n], row = rows[register < 16 ? register >> 3 : 2 + (register & 1)];
    addWrapped(row, events[writer], lives.length[n], period, register);
  });
  return rows;
}

// A line is "file number:line number" where the page holds the file.
function sourceAt(line) {
  const [, file, number] = /^(\d+):(\d+)$/.exec(line) ?? [];
  return file && { place: `${sources[file].name}:${number}`, text: sources[file].text.split("\n")[number - 1].trim() };
}
