// Draws the dependency graph: stories by state, and the critical path.

import { empty, h, keyed, legend, paint, put, svg, zoomButtons } from "./dom.js";
import { layOut } from "./layout.js";
import { icon, standing } from "./states.js";

const card = { width: 216, height: 68 };
const margin = 28;
// The room that a card takes, for a graph that runs across the screen and for one that runs down it.
const across = { layer: card.width + 56, place: card.height + 22 };
const down = { layer: card.height + 44, place: card.width + 20 };
// A graph is shrunk to fit only as far as its text stays legible.
const legible = 0.72;
// Past so many stories, only those near the part in sight have a card.
const cardsAtOnce = 150;

/** Gives the graph's element, and update to call with the status. link gives the address of a story. */
export function graph(link) {
  const [allLines, markedLines] = [svg("g"), svg("g")];
  const lines = svg("svg", { class: "links", "aria-hidden": "true" }, allLines, markedLines);
  const cards = h("div");
  const sheet = h("div.sheet", {}, lines, cards);
  const frame = h("div.frame", {}, sheet);
  const viewport = h("div.viewport", {}, frame);
  const nothing = empty("This plan has no stories yet", "Add some to its prd.json, or make them with naxos plan.");
  const key = legend(["line critical", "Critical path"], ["line", "Needed by"]);
  const bar = h("div.toolbar", {}, key, zoomButtons((by) => rescale(scale * 1.25 ** by), () => rescale(fitting(drawing))));
  const element = h("section.card.graph", { "aria-label": "Dependency graph" }, bar, viewport, nothing);

  let shape, layout, drawing, latest, scale, zoomed, selected, room;
  const place = keyed(cards, (story) => story.id, (story) => h("a.node", { href: link(story.id), draggable: "false" }), drawCard);
  const fitting = ({ width, height }) => Math.min(1, viewport.clientWidth / width, (viewport.clientHeight - 2) / height);

  function drawCard(node, story) {
    const { x, y } = drawing.places.get(story.id);
    Object.assign(node.style, { left: `${x}px`, top: `${y}px` });
    Object.assign(node.dataset, { story: story.id, state: story.status });
    node.classList.toggle("critical", latest.critical.has(story.id));
    node.ariaCurrent = story.id === selected ? "true" : null;
    node.title = story.title;
    paint(node, [story.status, story.id, story.title, standing(story)], ([status, id, title, words]) => [
      h("span.row", {}, icon(status), h("span.id.clip", {}, id), h("span.standing.clip.push", {}, words)),
      h("span.title", {}, title),
    ]);
  }

  // The story that has the focus, or is about to, keeps its card.
  function drawCards(focused = document.activeElement?.dataset.story) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport;
    const near = (at, from, size) => Math.abs(at * scale - from - size / 2) < size;
    const wanted = ({ id }) => id === focused || (near(drawing.places.get(id).x, scrollLeft, clientWidth) && near(drawing.places.get(id).y, scrollTop, clientHeight));
    return place(latest.stories.length > cardsAtOnce ? latest.stories.filter(wanted) : latest.stories);
  }

  function draw() {
    const { critical } = latest;
    drawCards();
    const onPath = ({ from, to }) => critical.has(from) && critical.get(from) + 1 === critical.get(to);
    const path = (kind, links) => svg("path", { class: kind, d: links.map(drawing.trace).join("") });
    const arrangement = [shape, drawing.width, drawing.height];
    paint(allLines, arrangement, () => path("link", layout.links));
    paint(markedLines, [arrangement, selected, [...critical.keys()]], () => [
      path("link near", layout.links.filter((l) => l.from === selected || l.to === selected)),
      path("link critical", layout.links.filter(onPath)),
    ]);
  }

  function rescale(to, byUser = true) {
    const centre = [viewport.scrollLeft + viewport.clientWidth / 2, viewport.scrollTop + viewport.clientHeight / 2].map((at) => at / scale);
    scale = Math.min(1.6, Math.max(0.02, to));
    zoomed = byUser;
    Object.assign(sheet.style, { width: `${drawing.width}px`, height: `${drawing.height}px`, scale });
    Object.assign(frame.style, { width: `${Math.floor(drawing.width * scale)}px`, height: `${Math.floor(drawing.height * scale)}px` });
    if (!byUser) return;
    centreOn(...centre);
    drawCards();
  }

  const centreOn = (x, y) => viewport.scrollTo(x * scale - viewport.clientWidth / 2, y * scale - viewport.clientHeight / 2);

  // Takes the direction that shows the graph largest. A large graph opens where the work is.
  function arrange() {
    if (!latest?.stories.length || !viewport.clientWidth) return;
    const [first, size] = [!drawing, `${element.offsetWidth}x${element.offsetHeight}`];
    if (!first && size === room) return;
    room = size;
    const [wide, tall] = [across, down].map((steps) => measure(layout, steps, viewport.clientWidth));
    drawing = fitting(wide) >= Math.max(legible, fitting(tall)) || wide.width < tall.width ? wide : tall;
    rescale(zoomed ? scale : Math.max(legible, fitting(drawing)), zoomed === true);
    const busy = latest.stories.find(({ status }) => status === "paused" || status === "in-progress") ?? latest.stories[0];
    const { x, y } = drawing.places.get(busy.id);
    if (first) centreOn(x + card.width / 2, y + card.height / 2);
    draw();
  }

  new ResizeObserver(() => requestAnimationFrame(arrange)).observe(element);
  drag(viewport);
  viewport.addEventListener("scroll", () => drawing && drawCards());
  cards.addEventListener("keydown", (event) => {
    const id = step(event, drawing.places);
    if (id !== undefined) drawCards(id).get(id).focus();
  });

  function update({ criticalPath, ...status }, chosen) {
    const stories = [...status.stories, ...status.closing];
    latest = { stories, critical: new Map(criticalPath.map((id, i) => [id, i])) };
    selected = chosen;
    nothing.hidden = stories.length > 0;
    viewport.hidden = bar.hidden = stories.length === 0;
    const now = JSON.stringify(stories.map(({ id, dependencies }) => [id, dependencies]));
    if (now === shape && drawing) return draw();
    shape = now;
    layout = layOut(stories);
    drawing = undefined;
    arrange();
  }
  return { element, update };
}

// Turns a layout into pixels. Stories with no link go in a grid beneath the rest.
function measure({ placed, depth, breadth, loose }, steps, room) {
  const sideways = steps === across;
  const [length, girth] = sideways ? [card.width, card.height] : [card.height, card.width];
  const point = (along, aside) => (sideways ? [along, aside] : [aside, along]).map((n) => Math.round(n + margin));
  const start = (node) => node.layer * steps.layer;
  const middle = (node) => node.at * steps.place - (steps.place - girth) / 2;

  const places = new Map();
  for (const node of placed) {
    const [x, y] = point(start(node), middle(node) - girth / 2);
    places.set(node.id, { x, y });
  }
  let [width, height] = depth ? point(start({ layer: depth - 1 }) + length, breadth * steps.place - (steps.place - girth)) : [0, 0];

  const columns = Math.max(1, Math.floor((Math.max(width, room - margin) - margin) / down.place));
  const top = height + margin;
  loose.forEach((id, i) => {
    const [x, y] = [margin + (i % columns) * down.place, top + Math.floor(i / columns) * across.place];
    places.set(id, { x, y });
    [width, height] = [Math.max(width, x + card.width), y + card.height];
  });

  const trace = ({ through }) => {
    let d = `M${point(start(through[0]) + length, middle(through[0]))}`;
    for (let i = 1; i < through.length; i++) {
      const [a, b] = [through[i - 1], through[i]];
      const bend = (start(a) + length + start(b)) / 2;
      d += `C${point(bend, middle(a))} ${point(bend, middle(b))} ${point(start(b) - 6, middle(b))}`;
      d += `L${point(start(b) + (i < through.length - 1 ? length : -1), middle(b))}`;
    }
    const [tip, at] = [start(through.at(-1)) - 1, middle(through.at(-1))];
    return `${d}M${point(tip - 5, at - 4)}L${point(tip, at)}L${point(tip - 5, at + 4)}`;
  };
  return { places, trace, width: width + margin, height: height + margin };
}

function drag(viewport) {
  viewport.addEventListener("pointerdown", (event) => {
    const onPaper = event.target.closest(".frame") && !event.target.closest(".node");
    if (event.pointerType === "mouse" && onPaper) viewport.setPointerCapture(event.pointerId);
  });
  viewport.addEventListener("pointermove", (event) => {
    if (viewport.hasPointerCapture(event.pointerId)) viewport.scrollBy(-event.movementX, -event.movementY);
  });
}

// An arrow key moves to the nearest story in its direction.
function step(event, places) {
  const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (dx === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const from = places.get(event.target.dataset.story);
  let [nearest, least] = [undefined, Infinity];
  for (const [id, { x, y }] of places) {
    const ahead = (x - from.x) * dx + (y - from.y) * dy;
    const distance = ahead + 2 * Math.abs((x - from.x) * dy + (y - from.y) * dx);
    if (ahead >= (dx ? card.width : card.height) && distance < least) [nearest, least] = [id, distance];
  }
  return nearest;
}
