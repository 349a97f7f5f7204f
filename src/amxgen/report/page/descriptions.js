// Says in words what lies at a spot of a timeline, for the tooltip and for the panel that describes the selection.

const registerName = (n) => (n < 8 ? `x${n}` : n < 16 ? `y${n - 8}` : `z${n - 16}`);
const named = ({ instr }) => [element("code", "", instr.text), ` (${instr.place})`];

// Each line is a list of texts and elements. The first is a title.
function linesAbout({ timeline: { side, view }, row, item }) {
  const { event } = item, cycles = plural(item.stop - item.start, "cycle");
  if (row.kind === "folds") {
    const action = view.open.has(item.number) ? "close it" : "open it";
    return [
      [`${cycles} of a loop of ${plural(item.trips, "trip")}, spent mostly on ${item.place}`],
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
  const busy = plural(item.length, "cycle"), call = event.call < 0 ? "an earlier" : "a later";
  const held = `It starts in cycle ${count(event.start)} and holds the ${row.name} for ${busy}.`;
  const neighbour = event.call ? ` It belongs to ${call} call: calls overlap.` : "";
  const stall = event.stall ? ` Meanwhile the ${side.busiest} port stalls for ${plural(event.stall, "cycle")}.` : "";
  const wait = event.stall || event.waited ? [[...waitOf(side, event, ["Before that, it"]), stall]] : [];
  return [named(event), [held + neighbour], ...wait];
}

// A full window or queue is only a symptom, so the sentence goes on to what the other instruction waits for.
function waitOf(side, event, subject, goesOn = true) {
  const { phrase, blames, is_symptom: isSymptom } = waits[event.cause], culprit = culpritOf(side, event);
  const object = culprit ? [" ", ...named(culprit)] : blames ? [" an instruction in a fold"] : [];
  const root = goesOn && isSymptom && culprit?.waited ? waitOf(side, culprit, [" That one"], false) : [];
  return [...subject, ` ${phrase}`, ...object, ".", ...root];
}

function linesAboutSource(line, sides) {
  const perSide = sides.map((side) => {
    const executed = plural(executedByLine(side).get(line) ?? 0, "instruction");
    const cycles = side.events.reduce((sum, one) => sum + (one.instr.lines.includes(line) ? one.stall : 0), 0);
    const stalls = `, and the ${side.busiest} port stalls for ${plural(cycles, "cycle")} before them`;
    return [`On ${side.name} it executes ${executed}${side.folds.every((fold) => fold.opens) ? stalls : ""}.`];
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

const button = (className, onclick, ...children) =>
  Object.assign(element("button", className, ...children), { onclick });

// The panel: the words, then a button for each source line involved and one for the instruction that is blamed.
function describeSelection(explorer) {
  const panel = explorer.root.querySelector(".selection"), { selection } = explorer.view;
  if (!selection) return panel.replaceChildren();
  const { spot, line, blamed, wholeLine } = selection;
  const lines = wholeLine ? linesAboutSource(line, explorer.sides) : linesAbout(spot);
  const chip = element("span", `chip soc${explorer.timelines.indexOf(spot.timeline) % 4}`, spot.timeline.side.name);
  if (!wholeLine) lines[0].unshift(chip, " ");
  const involved = wholeLine ? [] : [spot.item.event, blamed].flatMap((event) => event?.instr.lines ?? []);
  const quotes = [...new Set(involved)].filter(sourceAt).map((one) => {
    const { place, text } = sourceAt(one);
    return button("quote", () => focusLine(explorer.panes[0], one), element("b", "", place), " ", text);
  });
  const actions = [button("close", () => explorer.clear(), "Clear")];
  if (blamed) actions.unshift(button("follow", () => explorer.followCause(), "Go to what it waits for"));
  const words = element("div", "words", ...paragraphs(lines), ...quotes);
  panel.replaceChildren(words, element("div", "actions", ...actions));
}
