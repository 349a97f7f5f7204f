// Paints a timeline: its overview, ruler, rows, folds and the selection.

const DIMMED = 0.3;

class Painter {
  constructor(timeline) {
    const { canvas, side, view } = timeline, pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
    Object.assign(this, { timeline, side, view, pen, style, colours: {}, right: GUTTER + timeline.width });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
  }

  paint() {
    const { timeline, side, pen } = this, end = clamp(timeline.x(side.cycles), GUTTER, this.right);
    pen.clearRect(0, 0, this.right, timeline.height);
    for (const { name, top, height } of timeline.rows) {
      this.label(name, "soft", GUTTER - 7, top + height / 2, "right");
      this.box("well", GUTTER, top, end - GUTTER, height);
    }
    this.label("cycle", "soft", GUTTER - 7, OVERVIEW + RULER / 2 + 1, "right");
    this.overview();
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, OVERVIEW, timeline.width, timeline.height);
    pen.clip();
    this.ruler();
    for (const row of timeline.rows.filter((one) => one.kind !== "folds")) {
      const empty = side.lacks.includes(row.name) ? `${side.name} has none` : "not used";
      if (row.kind === "port" && !row.items.length) this.label(empty, "soft", GUTTER + 4, row.top + 9, "left");
      if (row.kind !== "registers" && this.view.scale * devicePixelRatio < 1) this.shares(row); else this.bars(row);
    }
    side.folds.forEach((fold) => this.fold(fold));
    this.end(end);
    this.selection();
    pen.restore();
  }

  colour(name) { return (this.colours[name] ??= this.style.getPropertyValue(`--${name}`)); }

  box(colour, x, y, width, height, alpha = 1) {
    Object.assign(this.pen, { fillStyle: this.colour(colour), globalAlpha: alpha });
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  frame(colour, x, y, width, height, lineWidth, dashes = []) {
    Object.assign(this.pen, { strokeStyle: this.colour(colour), lineWidth }).setLineDash(dashes);
    this.pen.strokeRect(x, y, width, height);
  }

  label(text, colour, x, y, align = "center") {
    Object.assign(this.pen, { fillStyle: this.colour(colour), textAlign: align }).fillText(text, x, y);
  }

  // The first of the texts that fits, since half a label would say something else.
  fitted(texts, colour, left, right, y) {
    const [from, to] = [Math.max(left, GUTTER), Math.min(right, this.right)];
    const text = to - from > 10 && texts.find((one) => this.pen.measureText(one).width < to - from - 4);
    if (text) this.label(text, colour, (from + to) / 2, y + 0.5);
  }

  alpha({ event }) {
    const { line, blamed } = this.view.selection ?? {};
    return !line || !event || event === blamed || event.instr.lines.includes(line) ? 1 : DIMMED;
  }

  bars(row) {
    const { timeline } = this, parted = this.view.scale >= 2.5, painted = [];
    timeline.between(row, GUTTER, this.right, (item, from, to) => {
      const [top, height] = timeline.band(row, item), [left, right] = timeline.snapped(from, to);
      if (!parted && right <= painted[item.register]) return; // a hundred values can share a pixel
      if (item.register !== undefined) painted[item.register] = right;
      // With renaming a register's values overlap in time, so a notch shows where each starts.
      if (parted && row.kind === "registers") this.box("well", left - 1, top, 1, height);
      const gap = parted && right - left > 3 ? 1 : 0, thinner = height > 2 && height < row.height ? 1 : 0;
      const alpha = this.alpha(item), ink = alpha < 1 ? "ink" : "card";
      this.box(item.colour, left, top, right - left - gap, height - thinner, alpha);
      if (height > 12) this.fitted([item.cause ?? item.event.instr.mnemonic], ink, left, right, top + height / 2);
    });
  }

  // Where a pixel is many cycles, a column is as high as the share of them that is taken. Whole bars would make
  // a row of rare stalls look like one long stall.
  shares(row) {
    const ratio = devicePixelRatio, size = Math.ceil(this.right * ratio) + 1, layers = { 1: {}, [DIMMED]: {} };
    this.timeline.between(row, GUTTER, this.right, (item, from, to) => {
      const layer = (layers[this.alpha(item)][item.colour] ??= new Float32Array(size));
      const [left, right] = [from * ratio, to * ratio], weight = row.kind === "port" && item.event.half ? 0.5 : 1;
      for (let x = Math.floor(left); x < right; x++) layer[x] += weight * (Math.min(right, x + 1) - Math.max(left, x));
    });
    const heights = new Float32Array(size);
    for (const alpha of [1, DIMMED]) {
      for (const [colour, layer] of Object.entries(layers[alpha]).sort(([a], [b]) => a.localeCompare(b))) {
        layer.forEach((share, x) => {
          const height = Math.min(Math.max(share * row.height, 1), row.height - heights[x]);
          if (!share) return;
          heights[x] += height;
          this.box(colour, x / ratio, row.top + row.height - heights[x], 1 / ratio, height, alpha);
        });
      }
    }
  }

  // The whole call to scale: the load on the busiest port, the part that is in view, and the selection.
  overview() {
    const { timeline, side } = this, x = (cycle) => Math.round(timeline.overviewX(cycle));
    this.label("overview", "soft", GUTTER - 7, OVERVIEW / 2, "right");
    this.box("well", GUTTER, 0, x(side.cycles) - GUTTER, OVERVIEW);
    side.overview.forEach((load, n, { length }) => {
      const [left, right] = [n, n + 1].map((bin) => x((bin / length) * side.period)), height = load * (OVERVIEW - 4);
      this.box("track", left, OVERVIEW - height, right - left, height);
    });
    const [first, last] = [GUTTER, this.right].map((edge) => x(timeline.cycleAt(edge)));
    const width = Math.max(4, last - first), left = Math.min(first, this.right - width);
    this.box("soc", left, 0, width, OVERVIEW, 0.25);
    this.frame("soc", left + 1, 1, width - 2, OVERVIEW - 2, 2);
    const { spot } = this.view.selection ?? {};
    if (spot?.timeline === timeline) this.box("ink", x(spot.cycle) - 1, 0, 2, OVERVIEW);
  }

  ruler() {
    const { timeline } = this, [first, last] = [GUTTER, this.right].map((edge) => timeline.cycleAt(edge));
    const least = Math.max(1, 64 / this.view.scale), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
    const end = timeline.x(this.side.cycles), limit = Math.min(this.right, end - (end <= this.right + 1 ? 110 : 0));
    let free = GUTTER - 1;
    for (const { start, stop } of timeline.axis.pieces.filter((piece) => !piece.fold)) {
      const ticks = [start], from = Math.ceil(Math.max(start, first) / step) * step;
      for (let at = from; at < Math.min(stop, last); at += step) ticks.push(at);
      for (const cycle of ticks) {
        const x = Math.round(timeline.x(cycle)), text = count(cycle), width = this.pen.measureText(text).width;
        if (x < free || x + width + 4 > limit) continue;
        this.box("track", x, OVERVIEW + 5, 1, RULER - 5);
        this.label(text, "soft", x + 4, OVERVIEW + RULER / 2 + 1, "left");
        free = x + width + 18;
      }
    }
  }

  end(x) {
    const { timeline, side } = this, text = `ends at ${side.cyclesText}`, y = OVERVIEW + RULER / 2 + 1;
    if (timeline.x(side.cycles) > this.right + 1) return;
    this.box("soc", Math.round(x) - 2, OVERVIEW + 4, 2, timeline.height - OVERVIEW - 4 - GAP);
    if (x > GUTTER + 110) this.label(text, "soc", x - 6, y, "right"); else this.label(text, "soc", x + 6, y, "left");
  }

  fold(fold) {
    const { timeline, pen } = this, { top, height } = timeline.rows[0];
    const cycles = plural(fold.stop - fold.start, "cycle");
    const [left, right] = [fold.start, fold.stop].map((at) => Math.round(clamp(timeline.x(at), 0, this.right + 9)));
    const open = this.view.open.has(fold.number), depth = timeline.height - top - GAP;
    if (!open) {
      this.box("card", left, top, right - left, depth);
      this.frame("track", left + 0.5, top + 0.5, right - left - 1, depth - 1, 1, [3, 3]);
    }
    this.box("rule", left, top, right - left - 1, height);
    const actions = open ? [`− fold these ${cycles}`, "− fold", "−"] : fold.opens ? ["+ open", "+"] : [];
    this.fitted(actions, "ink", left, right, top + height / 2);
    const [from, to] = [Math.max(left, GUTTER), Math.min(right, this.right)];
    const texts = [`${cycles} folded, ${count(fold.stalled)} stalled`, cycles];
    const text = texts.find((one) => pen.measureText(one).width < depth - height - 6);
    if (open || to - from < 12 || !text) return;
    pen.save();
    pen.translate((from + to) / 2, top + (depth + height) / 2);
    pen.rotate(-Math.PI / 2);
    this.label(text, "soft", 0, 0);
    pen.restore();
  }

  // A solid frame is the selection, or the instruction that ends a selected stall. A dashed one is what it waited for.
  selection() {
    const { timeline } = this, { spot, blamed, wholeLine } = this.view.selection ?? {};
    if (spot?.timeline !== timeline || wholeLine) return;
    const outline = ({ row, item }, dashes) => {
      const [top, height] = timeline.band(row, item);
      const [left, right] = [item.start, item.stop].map((at) => clamp(timeline.x(at), 0, this.right + 9));
      this.frame("ink", left - 1, top - 1, right - left + 2, height + 2, 2, dashes);
    };
    if (blamed) outline(timeline.spotOf(blamed), [3, 2]);
    if (spot.row.kind === "stalls" && spot.item.event) outline(timeline.spotOf(spot.item.event));
    outline(spot);
  }
}
