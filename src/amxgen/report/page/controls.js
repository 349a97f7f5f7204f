// Turns the pointer and the keyboard into the explorer's actions.

const DRAG = 4; // pixels of movement that make a press a drag
const CLEARANCE = 24;

function listenTo(explorer) {
  const { root, timelines, panes } = explorer;
  const actions = {
    in: () => explorer.zoom(2),
    out: () => explorer.zoom(0.5),
    fit: () => explorer.zoom(0),
    fold: (on) => explorer.rearrange({ open: new Set(on ? [] : explorer.openable) }),
    registers: (registers) => explorer.rearrange({ registers }),
    beside: (beside) => explorer.rearrange({ beside }),
  };
  for (const control of root.querySelectorAll("[data-do]")) {
    control.onclick = () => actions[control.dataset.do](control.checked);
  }
  for (const stall of root.querySelectorAll("[data-stall]")) {
    stall.onclick = () => explorer.showStall(timelines[stall.dataset.side], Number(stall.dataset.stall));
  }
  for (const timeline of timelines) {
    listenToPointer(explorer, timeline);
    listenToKeys(timeline.canvas, timelineKeys(explorer, timeline));
  }
  panes.forEach((pane, n) => listenToPane(explorer, pane, timelines[n - 1]));
}

function listenToKeys(target, actions) {
  target.onkeydown = (event) => {
    const action = actions[(event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return; // those are the browser's, such as Back
    if (action(event) !== false) event.preventDefault();
  };
}

// The panel that a click opens must not hide what was clicked.
function uncover({ root }, { clientY }) {
  scrollBy(0, Math.max(0, clientY + CLEARANCE - root.querySelector(".selection").getBoundingClientRect().top));
}

function listenToPointer(explorer, timeline) {
  const { canvas, side } = timeline;
  let press = null;
  const steer = (x) => {
    explorer.place(timeline, timeline.overviewCycle(x));
    explorer.draw();
  };
  canvas.onpointerdown = (event) => {
    const [x, y] = timeline.pointOf(event);
    if (event.button) return;
    press = { x, y, dragged: false };
    canvas.setPointerCapture(event.pointerId);
    if (y < OVERVIEW) steer(x);
  };
  canvas.onpointermove = (event) => {
    const [x, y] = timeline.pointOf(event);
    if (!press) {
      const spot = timeline.at(x, y), overview = y < OVERVIEW && x >= GUTTER;
      const cycle = count(Math.floor(timeline.overviewCycle(x)));
      const words = [[`Cycle ${cycle} of ${side.cyclesText}`], ["Click or drag to go there."]];
      canvas.style.cursor = spot || overview ? "pointer" : "";
      return showTip(overview ? words : spot && linesAbout(spot), event);
    }
    if (!press.dragged && Math.abs(x - press.x) < DRAG) return;
    showTip(null);
    if (press.y < OVERVIEW) steer(x); else explorer.pan(press.x - x);
    Object.assign(press, { x, dragged: true });
  };
  // Not `click`, whose position browsers round to CSS pixels.
  canvas.onpointerup = (event) => {
    const clicked = press && !press.dragged && press.y >= OVERVIEW, spot = clicked && timeline.at(press.x, press.y);
    press = null;
    showTip(null);
    if (spot?.row?.kind === "folds" && spot.item.opens) explorer.toggle(timeline, spot.item);
    else if (clicked) explorer.select(spot);
    if (spot) uncover(explorer, event);
  };
  canvas.onpointercancel = () => { press = null; };
  canvas.onpointerleave = () => showTip(null);
  canvas.ondblclick = (event) => explorer.zoom(3, timeline.pointOf(event)[0]);
  canvas.onwheel = (event) => {
    const factor = Math.exp(-clamp(event.deltaY, -50, 50) / 100);
    if (event.ctrlKey || event.metaKey) explorer.zoom(factor, timeline.pointOf(event)[0]);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) explorer.pan(event.deltaX);
    else return;
    event.preventDefault();
  };
}

function timelineKeys(explorer, timeline) {
  const own = () => (explorer.spot?.timeline === timeline ? explorer.spot : null);
  const go = (row, item) => {
    if (item) explorer.goTo(timeline.spot(row, item, row.kind === "folds" ? item.start : undefined));
  };
  const goNear = (row, cycle) => {
    const distance = (item) => Math.max(item.start - cycle, cycle - item.stop, 0);
    const nearer = (best, item) => (best && distance(best) <= distance(item) ? best : item);
    go(row, timeline.reachable(row).reduce(nearer, null));
  };
  // With nothing selected here, a key starts from the busiest port at the left of the view.
  const from = (move) => () => {
    if (own()) move(own());
    else goNear(timeline.rows.find((row) => row.name === `${timeline.side.busiest} port`), timeline.cycleAt(GUTTER));
  };
  const along = (step) => from(({ row, item, cycle }) => {
    const items = timeline.reachable(row), n = items.indexOf(item);
    if (n < 0) goNear(row, cycle); else go(row, items[clamp(n + step, 0, items.length - 1)]);
  });
  const across = (step) => from(({ row, cycle }) => {
    const rows = timeline.rows.filter((one) => one === row || timeline.reachable(one).length);
    const next = rows[rows.indexOf(row) + step];
    if (next) goNear(next, cycle);
  });
  const toggle = from(({ row, item }) => { if (row.kind === "folds") explorer.toggle(timeline, item); });
  return {
    ArrowLeft: along(-1), ArrowRight: along(1), Home: along(-Infinity), End: along(Infinity),
    ArrowUp: across(-1), ArrowDown: across(1), Enter: toggle, " ": toggle,
    "Shift+ArrowLeft": () => explorer.pan(-explorer.width / 4),
    "Shift+ArrowRight": () => explorer.pan(explorer.width / 4),
    "+": () => explorer.zoom(2), "=": () => explorer.zoom(2), "-": () => explorer.zoom(0.5),
    0: () => explorer.zoom(0),
    w: () => explorer.followCause(), W: () => explorer.followCause(),
  };
}

// `timeline` is that of a listing's SoC. The source has none.
function listenToPane(explorer, pane, timeline) {
  const pick = ({ target }) => {
    const row = target.closest("[data-line]");
    if (!row) return false; // a loop's heading, which the browser opens and closes
    const { line, position } = row.dataset;
    makeTabStop(pane, row);
    if (timeline) explorer.goToAny([timeline], (instr) => instr.position === Number(position), { origin: pane });
    else explorer.goToAny(explorer.timelines, (instr) => instr.lines.includes(line), { origin: pane, line });
    return true;
  };
  const move = (step) => () => {
    const stops = stopsIn(pane);
    const target = stops[clamp(stops.indexOf(document.activeElement) + step, 0, stops.length - 1)];
    pick({ target });
    focusRow(pane, target);
  };
  pane.onclick = (event) => { if (pick(event)) uncover(explorer, event); };
  listenToKeys(pane, {
    ArrowUp: move(-1), ArrowDown: move(1), PageUp: move(-15), PageDown: move(15),
    Home: move(-Infinity), End: move(Infinity), Enter: pick, " ": pick,
  });
}
