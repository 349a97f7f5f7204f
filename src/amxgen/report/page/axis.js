// The map between one SoC's cycles and the units of the horizontal axis. Outside a closed fold, a unit is a cycle.

class Axis {
  // `open` holds the numbers of the open folds, and is the same for every SoC.
  constructor(side, open) {
    this.closed = side.folds.filter((fold) => !open.has(fold.number));
    this.pieces = [];
    let start = 0, unit = 0;
    const add = (stop, width, fold) => {
      if (stop > start) this.pieces.push({ start, stop, unit, slope: width / (stop - start), fold });
      [start, unit] = [stop, unit + width];
    };
    // A fold that cannot open grows as the others do, or it would become a hairline that hides most of the call.
    const growth = side.folds.reduce((sum, fold) => sum + (open.has(fold.number) ? fold.saved / 8 : 0), 0);
    for (const fold of this.closed) {
      const saved = fold.opens ? fold.saved : Math.max(0, fold.saved - growth);
      add(fold.start, fold.start - start, null);
      add(fold.stop, fold.stop - fold.start - saved * side.cycles, fold);
    }
    add(side.cycles, side.cycles - start, null);
    this.length = unit;
  }

  pieceAt(cycle) { return this.pieces[firstWhere(this.pieces, (piece) => piece.stop > cycle)] ?? this.pieces.at(-1); }
  foldAt(cycle) { return this.pieceAt(cycle).fold; }

  unit(cycle) {
    const { start, unit, slope } = this.pieceAt(cycle);
    return unit + (cycle - start) * slope;
  }

  cycle(at) {
    const { start, unit, slope } = this.pieces[Math.max(0, firstWhere(this.pieces, (piece) => piece.unit > at) - 1)];
    return start + (at - unit) / slope;
  }
}
