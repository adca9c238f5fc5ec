// Draws every agent call, check and wait, in a lane for each story.

import { empty, h, keyed, legend, paint, put, zoomButtons } from "./dom.js";
import { clock, dollars, duration, moment } from "./format.js";
import { icon } from "./states.js";
import { timescale } from "./timescale.js";

const [barTop, barHeight] = [5, 21];
const tickRoom = 96;
// Past so many spans, a lane is drawn only while it is in sight.
const spansAtOnce = 1000;

const percent = (share) => `${(share * 100).toFixed(4)}%`;

/** Gives the timeline's element, and update to call with the status and the spans. link gives a story's address. */
export function timeline(link) {
  const [ticks, rules, lanes] = [h("div.track"), h("div.rules"), h("div")];
  const chart = h("div.chart", {}, h("div.axis", {}, h("span"), ticks), rules, lanes);
  const viewport = h("div.viewport", {}, chart);
  const key = legend(["span call", "Agent"], ["span check", "Check"], ["span wait", "Waiting"], ["span bad", "Failed"]);
  const bar = h("div.toolbar", {}, key, zoomButtons((by) => rescale(zoom * 2 ** by), () => rescale(1)));
  const nothing = empty("Nothing has run yet", "Each agent call, check and wait appears here as it happens.");
  const element = h("section.card.timeline", { "aria-label": "Timeline" }, bar, viewport, nothing);
  viewport.hidden = bar.hidden = nothing.hidden = true;

  let [zoom, rows, few, scale] = [1, new Map(), true];
  const inSight = new Set();
  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) inSight.add(target);
        else inSight.delete(target);
        if (!few && target.isConnected) drawLane(target, rows.get(target.dataset.story));
      }
    },
    { root: viewport, rootMargin: "300px 0px" },
  );
  const place = keyed(lanes, (row) => row.id, newLane, drawLane);

  function newLane({ id }) {
    const lane = h("div.lane", { "data-story": id });
    sight.observe(lane);
    return lane;
  }

  function drawLane(lane, { id, story, spans }) {
    if (!few && !inSight.has(lane)) return lane.firstChild && !lane.contains(document.activeElement) && put(lane);
    if (!lane.firstChild) put(lane, id ? h("a.row", { href: link(id) }) : h("span.row"), h("div.track"));
    paint(lane.firstChild, [id, story?.status, story?.title], ([id, status, title]) =>
      id ? [status && icon(status), h("span.id.clip", {}, id), h("span.clip", {}, title)] : h("span.muted.clip", {}, "Feature"),
    );
    const bars = stack(spans).map((span) => describe(span, scale, ticks.width));
    paint(lane.lastChild, bars, () => bars.map(({ text, ...attributes }) => h("div", { role: "img", "aria-label": attributes.title, ...attributes }, text)));
  }

  function draw() {
    ticks.width = ticks.clientWidth;
    if (!scale || !ticks.width) return;
    const times = scale.ticks(tickRoom / ticks.width);
    const at = (time) => ({ left: percent(scale.at(time)) });
    const cut = ({ from, to }) => h("i.cut", { style: { ...at(from), width: percent(scale.at(to) - scale.at(from)) } });
    const whole = (time) => (1 - scale.at(time)) * ticks.width > tickRoom * 0.6;
    put(ticks, times.filter(whole).map((time) => h("time", { style: at(time), title: moment(time) }, clock(time))));
    put(rules, times.map((time) => h("i", { style: at(time) })), scale.cuts.map(cut));
    place(rows.values());
  }

  function rescale(to) {
    const centre = (viewport.scrollLeft + viewport.clientWidth / 2) / chart.offsetWidth;
    zoom = Math.min(512, Math.max(1, to));
    chart.style.width = percent(zoom);
    viewport.scrollLeft = centre * chart.offsetWidth - viewport.clientWidth / 2;
  }
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(ticks);

  function update(status, all) {
    nothing.hidden = all.length > 0;
    viewport.hidden = bar.hidden = all.length === 0;
    if (all.length === 0) return;
    const now = Date.parse(status.updatedAt);
    const spans = all.map((span) => {
      const from = Date.parse(span.start);
      return { span, from, to: Math.max(from, span.end ? Date.parse(span.end) : now), idle: span.kind !== "call" && span.kind !== "check" };
    });
    const stories = new Map([...status.stories, ...status.closing].map((story) => [story.id, story]));
    const groups = Map.groupBy(spans, ({ span }) => span.storyId ?? "");
    rows = new Map([...groups].map(([id, spans]) => [id, { id, story: stories.get(id), spans }]));
    [scale, few] = [timescale(spans), spans.length <= spansAtOnce];
    draw();
  }
  return { element, update };
}

// Spans that overlap share the lane's height. A wait lies behind whatever works during it.
function stack(spans) {
  let [ends, crowd] = [[], { levels: 1 }];
  const working = spans.filter(({ idle }) => !idle).map((span) => {
    if (ends.every((end) => end <= span.from)) [ends, crowd] = [[], { levels: 1 }];
    const free = ends.findIndex((end) => end <= span.from);
    const level = free < 0 ? ends.length : free;
    ends[level] = span.to;
    crowd.levels = ends.length;
    return { ...span, level, crowd };
  });
  return [...spans.filter(({ idle }) => idle).map((span) => ({ ...span, level: 0, crowd: { levels: 1 } })), ...working];
}

function describe({ span, from, to, idle, level, crowd }, scale, pixels) {
  const [left, width] = [scale.at(from), scale.at(to) - scale.at(from)];
  const height = barHeight / crowd.levels;
  const facts = [span.label, `${duration(to - from)} from ${clock(from)}`, span.cost && dollars(span.cost), span.end ? span.result : "under way"];
  return {
    class: `span ${span.failed ? "bad" : idle ? "wait" : span.kind}${span.end ? "" : " open"}`,
    title: facts.filter(Boolean).join(" · "),
    style: { left: percent(left), width: percent(width), top: `${barTop + level * height}px`, height: `${height}px` },
    text: crowd.levels === 1 && width * pixels > span.label.length * 6.5 + 12 && span.label,
  };
}
