// Where each thing lies on one SoC's canvas. Painting and the pointer both go by this, so they cannot disagree.

const GUTTER = 86, OVERVIEW = 18, RULER = 20, GAP = 3;
const ROW_HEIGHTS = { folds: 16, port: 18, stalls: 18, registers: 32 };
const REACH = 3; // pixels by which a click may miss a narrow bar

class Timeline {
  // `view` is shared by all timelines: {from, scale, open, longest, registers, selection}.
  constructor(canvas, side, view) {
    Object.assign(this, { canvas, side, view });
  }

  // The canvas lies on whole pixels, or the browser would shift the picture away from where clicks are looked up.
  layOut() {
    const { canvas, side, view } = this, ratio = devicePixelRatio;
    const hidden = { folds: !side.folds.length, registers: !view.registers };
    this.rows = side.rows.filter((row) => !hidden[row.kind]);
    let top = OVERVIEW + RULER;
    for (const row of this.rows) {
      Object.assign(row, { top, height: row.registers === 8 ? 24 : ROW_HEIGHTS[row.kind] });
      top += row.height + GAP;
    }
    const room = canvas.parentElement.getBoundingClientRect(), toWhole = (at) => `${Math.floor(at) - at}px`;
    [canvas.width, canvas.height] = [Math.floor(room.width), top].map((size) => Math.floor(size * ratio));
    Object.assign(canvas.style, { width: `${canvas.width / ratio}px`, height: `${canvas.height / ratio}px`, top: 0 });
    canvas.style.left = toWhole(room.left);
    canvas.style.top = toWhole(canvas.getBoundingClientRect().top + scrollY);
    Object.assign(this, { width: canvas.width / ratio - GUTTER, height: top, axis: new Axis(side, view.open) });
  }

  x(cycle) { return GUTTER + (this.axis.unit(cycle) - this.view.from) * this.view.scale; }
  cycleAt(x) { return this.axis.cycle(this.view.from + (x - GUTTER) / this.view.scale); }
  shows(cycle) { return GUTTER <= this.x(cycle) && this.x(cycle) <= GUTTER + this.width; }

  // The overviews of all SoCs have one scale, and no folds.
  overviewX(cycle) { return GUTTER + (clamp(cycle, 0, this.side.cycles) / this.view.longest) * this.width; }
  overviewCycle(x) { return clamp(((x - GUTTER) / this.width) * this.view.longest, 0, this.side.cycles); }

  // Its top and height. Two instructions that share a cycle each take half of the row.
  band(row, item) {
    if (row.kind === "registers") {
      const pitch = row.height / row.registers;
      return [row.top + pitch * (item.register < 16 ? item.register & 7 : (item.register - 16) >> 1), pitch];
    }
    const half = row.kind === "port" && item.event.half;
    return half ? [row.top + ((half - 1) * row.height) / 2, row.height / 2] : [row.top, row.height];
  }

  // Edges fall on device pixels, or a solid run of narrow bars would shimmer.
  snapped(left, right) {
    const ratio = devicePixelRatio, first = Math.round(left * ratio);
    return [first / ratio, Math.max(Math.round(right * ratio), first + 1) / ratio];
  }

  // Calls `visit(item, left, right)` for what lies between two x and outside the closed folds.
  between(row, from, to, visit) {
    const [first, last] = [this.cycleAt(from), this.cycleAt(to)], { items } = row, { scale } = this.view;
    for (const piece of this.axis.pieces) {
      const start = Math.max(piece.start, first), stop = Math.min(piece.stop, last), origin = this.x(piece.start);
      if (piece.fold || start >= stop) continue;
      const x = (cycle) => origin + (clamp(cycle, start, stop) - piece.start) * scale;
      for (let n = firstWhere(items, (one) => one.start > start - row.longest); items[n]?.start < stop; n++) {
        if (items[n].stop > start) visit(items[n], x(items[n].start), x(items[n].stop));
      }
    }
  }

  // An event's own offset is rounded to CSS pixels, which on a dense screen is often the neighbouring bar.
  pointOf({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const snap = (at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
    return [clientX - snap(box.left), clientY - snap(box.top)];
  }

  // The spot under a point, as {timeline, row, item, cycle}, or null.
  at(x, y) {
    const row = this.rows.find((one) => one.top <= y && y < one.top + one.height), cycle = this.cycleAt(x);
    if (x < GUTTER || y < OVERVIEW + RULER) return null;
    const open = row?.kind === "folds" && row.items.find((fold) => fold.start <= cycle && cycle < fold.stop);
    const fold = open || this.axis.foldAt(cycle);
    if (fold) return this.spot(this.side.rows[0], fold, cycle);
    if (!row || row.kind === "folds") return null;
    let found = null, least = REACH;
    this.between(row, x - REACH, x + REACH, (item, from, to) => {
      const [top, height] = this.band(row, item), [left, right] = this.snapped(from, to);
      const distance = left <= x && x < right ? -1 : Math.max(left - x, x - right);
      if (top <= y && y < top + height && distance <= least) [found, least] = [item, distance];
    });
    return found && this.spot(row, found, cycle);
  }

  spot(row, item, cycle = (item.start + item.stop) / 2) {
    return { timeline: this, row, item, cycle: clamp(cycle, item.start, item.stop) };
  }

  spotOf(event) {
    const row = this.side.rows.filter((one) => one.kind === "port")[event.instr.ports[0]];
    let n = firstWhere(row.items, (item) => item.start >= event.start);
    while (row.items[n].event !== event) n++;
    return this.spot(row, row.items[n]);
  }

  // What the arrow keys can reach: a closed fold stands for all that is in it.
  reachable(row) {
    return row.items.filter((item) => row.kind === "folds" || !this.axis.foldAt((item.start + item.stop) / 2));
  }
}
