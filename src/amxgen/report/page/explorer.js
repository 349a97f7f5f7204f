// Ties one kernel's timelines, source and listings to one view and one selection.

const MOST_PIXELS_A_CYCLE = 60;
const MARGIN = 24; // pixels that are kept between the selection and the edge

class Explorer {
  constructor(root, { sides, files }) {
    const longest = Math.max(...sides.map((side) => side.cycles)), canvases = root.querySelectorAll("canvas");
    Object.assign(this, { root, sides, panes: [...root.querySelectorAll(".lines")] });
    this.view = { from: 0, scale: 0, fitted: true, open: new Set(), registers: true, beside: false, longest };
    this.timelines = sides.map((side, n) => new Timeline(canvases[n], side, this.view));
    this.panes[0].append(...sourceRows(files, sides));
    sides.forEach((side, n) => this.panes[n + 1].append(...listingRows(side)));
    this.layOut();
    const [hottest] = [...executedByLine(sides[0])].sort((a, b) => b[1] - a[1])[0];
    this.panes.forEach((pane) => pane.querySelector("[data-line]")?.setAttribute("tabindex", 0));
    reveal(this.panes[0], rowOf(this.panes[0], hottest));
  }

  get width() { return this.timelines[0].width; }
  get length() { return Math.max(...this.timelines.map(({ axis }) => axis.length)); }
  get spot() { return this.view.selection?.spot; }
  get openable() { return this.sides[0].folds.filter((fold) => fold.opens).map((fold) => fold.number); }

  layOut() {
    const { view, root, openable } = this, box = (name) => root.querySelector(`[data-do=${name}]`);
    root.querySelector(".timelines").classList.toggle("beside", view.beside);
    const mixed = view.open.size > 0 && view.open.size < openable.length;
    Object.assign(box("fold"), { checked: !view.open.size, indeterminate: mixed, disabled: !openable.length });
    for (const name of ["registers", "beside"]) box(name).checked = view[name];
    this.timelines.forEach((timeline) => timeline.layOut());
    if (view.fitted) view.scale = 0;
    this.draw();
  }

  // The view stays inside the longest timeline.
  draw() {
    const { view, width, length } = this;
    view.scale = this.allowed(view.scale);
    view.fitted = view.scale === width / length;
    view.from = clamp(view.from, 0, length - width / view.scale);
    this.timelines.forEach((timeline) => new Painter(timeline).paint());
  }

  allowed(scale) { return Math.max(this.width / this.length, Math.min(scale, MOST_PIXELS_A_CYCLE)); }

  // Moves the view so that a cycle of a timeline lies at this x.
  place(timeline, cycle, x = GUTTER + this.width / 2) {
    this.view.from = timeline.axis.unit(cycle) - (x - GUTTER) / this.view.scale;
  }

  keepInView({ timeline, cycle }) {
    this.place(timeline, cycle, clamp(timeline.x(cycle), GUTTER + MARGIN, GUTTER + this.width - MARGIN));
  }

  // About the pointer's x if there is one, or else about the selection. A factor of 0 fits the whole call.
  zoom(factor, pointer) {
    const { view, spot } = this, seen = spot?.timeline.shows(spot.cycle), scale = this.allowed(view.scale * factor);
    const about = (pointer ?? (seen ? spot.timeline.x(spot.cycle) : GUTTER + this.width / 2)) - GUTTER;
    Object.assign(view, { from: view.from + about / view.scale - about / scale, scale });
    if (seen) this.keepInView(spot); else if (spot && pointer === undefined) this.place(spot.timeline, spot.cycle);
    this.draw();
  }

  pan(pixels) {
    this.view.from += pixels / this.view.scale;
    this.draw();
  }

  // Changes the layout. The selection, or else the middle of the view, stays where it is.
  rearrange(changes) {
    const [first] = this.timelines, seen = this.spot?.timeline.shows(this.spot.cycle);
    const { timeline, cycle } = seen ? this.spot : { timeline: first, cycle: first.cycleAt(GUTTER + this.width / 2) };
    const share = (timeline.x(cycle) - GUTTER) / this.width;
    Object.assign(this.view, changes);
    if (!this.view.registers && this.spot?.row.kind === "registers") this.select(null);
    this.layOut();
    this.place(timeline, cycle, GUTTER + share * this.width);
    this.draw();
  }

  // On every SoC at once. The fold's start stays where it is, or comes into view if the fold closes.
  toggle(timeline, fold) {
    const { view } = this, x = timeline.x(fold.start), closes = view.open.delete(fold.number);
    if (!fold.opens) return;
    if (!closes) view.open.add(fold.number);
    view.fitted = false;
    this.layOut();
    this.place(timeline, fold.start, closes ? Math.max(x, GUTTER + MARGIN) : x);
    this.select(timeline.spot(timeline.side.rows[0], fold, fold.start));
  }

  // `origin` is the pane in which the selection was made. With `line`, the spot only stands for that source line.
  select(spot, { origin, line: wholeLine } = {}) {
    const event = !wholeLine && spot?.item.event, side = spot?.timeline.side, line = wholeLine ?? event?.instr.line;
    const blamed = event && spot.row.kind !== "registers" ? culpritOf(side, event) : null;
    this.view.selection = spot && { spot, line, blamed, wholeLine };
    this.panes.forEach((pane, n) => {
      const own = event && side === this.sides[n - 1];
      const isBlamed = (row) =>
        Boolean(blamed && (n ? own && row.position === String(blamed.instr.position) : row.line === blamed.instr.line));
      markRows(pane, line, own ? event.instr.position : null, isBlamed, origin);
    });
    describeSelection(this);
    this.draw();
  }

  clear() {
    const { spot } = this, inPanel = this.root.querySelector(".selection").contains(document.activeElement);
    if (inPanel) spot.timeline.canvas.focus({ preventScroll: true }); // its buttons are about to go
    this.select(null);
  }

  // Selects a spot that may be out of sight, and opens the fold that hides it.
  goTo(spot, options) {
    const { timeline, row, cycle } = spot, fold = row.kind !== "folds" && timeline.axis.foldAt(cycle);
    if (fold?.opens) this.rearrange({ open: new Set([...this.view.open, fold.number]), fitted: false });
    if (timeline.shows(cycle)) this.keepInView(spot); else this.place(timeline, cycle);
    this.select(spot, options);
  }

  // Goes to the best placed of some executed instructions: one in view, or else one outside the folds.
  goToAny(timelines, wanted, options) {
    const found = timelines.flatMap((timeline) => {
      const events = timeline.side.events.filter((event) => wanted(event.instr));
      const unfolded = events.filter((event) => !timeline.axis.foldAt(event.start));
      const choices = [unfolded.find((event) => timeline.shows(event.start)), unfolded[0], events[0]];
      return choices.flatMap((event, rank) => (event ? [{ timeline, event, rank }] : []));
    });
    const [best] = found.sort((a, b) => a.rank - b.rank);
    if (best) this.goTo(best.timeline.spotOf(best.event), options);
  }

  // Close enough to read, with the page scrolled to the timeline.
  showStall(timeline, index) {
    const row = timeline.rows.find((one) => one.kind === "stalls");
    const item = row.items.find((one) => (one.event?.index ?? -1) === index), spot = timeline.spot(row, item);
    this.goTo(spot);
    this.view.scale = this.allowed(this.width / Math.max(80, 3 * (item.stop - item.start)));
    this.place(timeline, spot.cycle);
    this.draw();
    this.root.querySelector(".toolbar").parentElement.scrollIntoView();
    this.focus(timeline);
  }

  followCause() {
    const { spot, blamed } = this.view.selection ?? {};
    if (!blamed) return;
    this.goTo(spot.timeline.spotOf(blamed));
    this.focus(spot.timeline);
  }

  focus({ canvas }) {
    canvas.focus({ preventScroll: true });
    canvas.scrollIntoView({ block: "nearest" });
  }

  // Plain values from which `restore` brings back this view, after the Back button.
  snapshot() {
    const { spot, view: { from, scale, fitted, open, registers, beside, selection } } = this;
    const { timeline, row, item, cycle } = spot ?? {};
    const place = spot && [this.timelines.indexOf(timeline), timeline.side.rows.indexOf(row), row.items.indexOf(item)];
    return { view: { from, scale, fitted, open, registers, beside }, place, cycle, line: selection?.wholeLine };
  }

  restore({ view, place, cycle, line }) {
    Object.assign(this.view, view);
    this.layOut();
    if (!place) return;
    const timeline = this.timelines[place[0]], row = timeline.side.rows[place[1]];
    this.select(timeline.spot(row, row.items[place[2]], cycle), { line });
  }
}
