// Says in words what lies at a spot of a timeline, for the tooltip and for the panel that describes the selection.

const registerName = (n) => (n < 8 ? `x${n}` : n < 16 ? `y${n - 8}` : `z${n - 16}`);
const named = ({ instr }) => [element("code", "", instr.text), ` (${instr.place})`];

// Each line is a list of texts and elements. The first is a title.
function linesAbout({ timeline: { side, view }, row, item }) {
  const { event } = item, cycles = plural(item.stop - item.start, "cycle");
  if (row.kind === "folds") {
    const action = view.open.has(item.number) ? "close it" : "open it";
    return [
      [`${cycles} of a loop of ${plural(item.trips, "trip")} (${side.code[item.position].place})`],
      [`The ${side.busiest} port stalls for ${count(item.stalled)} of them.`],
      [item.opens ? `Click or press Enter to ${action} on every chip.` : "It is too long to open on this page."],
    ];
  }
  if (row.kind === "stalls") {
    return [
      [`The ${side.busiest} port stalls for ${cycles} from cycle ${count(item.start)}: ${item.cause}`],
      event ? waitOf(side, event, named(event)) : [`AMX ${waits[item.cause].phrase}.`],
      [waits[item.cause].advice],
    ];
  }
  if (row.kind === "registers") {
    const title = `${registerName(item.register)} holds a value for ${plural(item.length, "cycle")}`;
    return [[`${title} from cycle ${count(event.start)}`], ["It is written by ", ...named(event), "."]];
  }
  const held = `It starts in cycle ${count(event.start)} and holds the ${row.name} for ${plural(item.length, "cycle")}.`;
  const neighbour = event.call ? ` It belongs to ${event.call < 0 ? "an earlier" : "a later"} call: calls overlap.` : "";
  const stall = event.stall ? ` Meanwhile the ${side.busiest} port stalls for ${plural(event.stall, "cycle")}.` : "";
  const wait = event.stall || event.waited ? [[...waitOf(side, event, ["Before that, it"]), stall]] : [];
  return [named(event), [held + neighbour], ...wait];
}

function waitOf(side, event, subject) {
  const { phrase, blames } = waits[event.cause], culprit = culpritOf(side, event);
  const object = culprit ? [" ", ...named(culprit)] : blames ? [" an instruction in a fold"] : [];
  return [...subject, ` ${phrase}`, ...object, "."];
}

function linesAboutSource(line, sides) {
  const perSide = sides.map((side) => {
    const stalls = side.events.filter((event) => event.stall && event.instr.lines.includes(line));
    const stalled = side.folds.every((fold) => fold.opens)
      ? `, and the ${side.busiest} port stalls for ${plural(stalls.reduce((sum, one) => sum + one.stall, 0), "cycle")} before them`
      : "";
    return [`On ${side.name} it executes ${plural(executedByLine(side).get(line) ?? 0, "instruction")}${stalled}.`];
  });
  return [[sourceAt(line).place], ...perSide];
}

const paragraphs = (lines) => lines.map((line) => element("p", "", ...line));

function showTip(lines, pointer) {
  const tip = document.getElementById("the-tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...paragraphs(lines));
  tip.style.left = "0";
  const below = pointer.clientY + 18, fits = below + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(pointer.clientX + 14, 0, innerWidth - tip.offsetWidth - 24)}px`;
  tip.style.top = `${fits ? below : pointer.clientY - tip.offsetHeight - 12}px`;
}

// The panel: the words, then a button for each source line involved and one for the instruction that is blamed.
function describeSelection(explorer) {
  const panel = explorer.root.querySelector(".selection"), { selection } = explorer.view;
  const button = (className, action, ...children) =>
    Object.assign(element("button", className, ...children), { onclick: action });
  if (!selection) return panel.replaceChildren();
  const { spot, line, blamed, wholeLine } = selection, lines = wholeLine ? linesAboutSource(line, explorer.sides) : linesAbout(spot);
  if (!wholeLine) lines[0].unshift(element("span", `chip soc${explorer.timelines.indexOf(spot.timeline) % 3}`, spot.timeline.side.name), " ");
  const involved = wholeLine ? [] : [spot.item.event, blamed].flatMap((event) => event?.instr.lines ?? []);
  const quotes = [...new Set(involved)].filter(sourceAt).map((one) =>
    button("quote", () => focusLine(explorer.panes[0], one), element("b", "", sourceAt(one).place), " ", sourceAt(one).text));
  const follow = blamed ? [button("follow", () => explorer.followCause(), "Go to what it waits for")] : [];
  const close = button("close", () => explorer.clear(), "Clear");
  panel.replaceChildren(element("div", "words", ...paragraphs(lines), ...quotes), element("div", "actions", ...follow, close));
}
