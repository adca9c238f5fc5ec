// Maps time to a share of the timeline's width. A long stretch in which nothing worked, such as the night between
// two runs, is cut short, or the work itself would be too thin to see.

const second = 1000;
const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400].map((n) => n * second);
const shortestCut = 60 * second;

/** Takes [{from, to, idle}] in milliseconds, by start. */
export function timescale(spans) {
  const end = spans.reduce((last, span) => Math.max(last, span.to), 0);
  const busy = [{ from: spans[0].from, to: spans[0].from }];
  for (const { from, to } of [...spans.filter((span) => !span.idle), { from: end, to: end }]) {
    if (from > busy.at(-1).to) busy.push({ from, to });
    else busy.at(-1).to = Math.max(busy.at(-1).to, to);
  }
  const worked = Math.max(second, busy.reduce((sum, { from, to }) => sum + to - from, 0));

  const pieces = [busy[0]];
  for (const stretch of busy.slice(1)) {
    const last = pieces.at(-1);
    if (stretch.from - last.to > Math.max(shortestCut, worked / 4)) pieces.push({ from: last.to, to: stretch.from, cut: true }, stretch);
    else last.to = stretch.to;
  }
  let length = 0;
  for (const piece of pieces) {
    piece.start = length;
    length += piece.length = piece.cut ? worked / 12 : piece.to - piece.from;
  }
  length = Math.max(length, 1) * 1.01;

  function at(time) {
    const piece = pieces.findLast(({ from }) => from <= time);
    return (piece.start + (piece.length * (time - piece.from)) / (piece.to - piece.from || 1)) / length;
  }

  /** Gives round times, at least the share apart from each other. */
  function ticks(share) {
    const step = steps.find((size) => size >= share * length) ?? Math.ceil((share * length) / steps.at(-1)) * steps.at(-1);
    const times = [];
    for (const { from, to } of pieces.filter(({ cut }) => !cut)) {
      for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
        if (!times.length || at(time) - at(times.at(-1)) >= share * 0.99) times.push(time);
      }
    }
    return times.length ? times : [spans[0].from];
  }
  return { at, ticks, cuts: pieces.filter(({ cut }) => cut) };
}
