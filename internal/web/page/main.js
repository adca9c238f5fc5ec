// Puts the live page together, and keeps it in step with the run and the address.

import { follow, paced, read } from "./api.js";
import { h, paint, put } from "./dom.js";
import { figures } from "./figures.js";
import { capital, count } from "./format.js";
import { graph } from "./graph.js";
import { inbox } from "./inbox.js";
import { link, route, storyLink } from "./route.js";
import { badge, icon, isLive, runBadge } from "./states.js";
import { commandButton, toast } from "./steer.js";
import { storyPanel } from "./story.js";
import { costs, stories } from "./tables.js";
import { timeline } from "./timeline.js";

let status, heardAt, problem, panel, opener;
let features = [];
let current = matchMedia("(max-width: 640px)").matches ? "stories" : "graph";

// A view that needs more than the status reads that only while it is on show.
function reading(path, { element, update }) {
  let data;
  const tick = () => data && element.isConnected && update(present(), data);
  const load = paced(async () => {
    if (!element.isConnected) return;
    data = await read(path).catch(() => data); // follow says what is wrong
    tick();
  });
  return { element, update: load, tick };
}

const views = {
  graph: graph(storyLink),
  stories: stories(storyLink),
  timeline: reading("timeline", timeline(storyLink)),
  cost: reading("costs", costs(storyLink)),
  inbox: inbox(),
};

const [masthead, top, notices] = [h("header.masthead"), h("section.card.figures", { "aria-label": "Summary", hidden: true }), h("div.notices", { "aria-live": "polite" })];
const [tabs, main] = [h("nav.tabs", { "aria-label": "Views" }), h("main")];
const body = h("div.body", {}, main);
document.body.append(h("div.app", {}, masthead, top, tabs, notices, body), toast);

// The status, with the time that has passed since it came.
function present() {
  const since = isLive(status.run) && !problem ? Date.now() - heardAt : 0;
  return { ...status, durationMs: status.durationMs + since, updatedAt: new Date(Date.parse(status.updatedAt) + since).toISOString() };
}

function drawMasthead() {
  const { feature = new URLSearchParams(location.search).get("feature") ?? features[0], status: state, branch } = status?.run ?? {};
  const steerable = status && isLive(status.run) && !problem;
  const onchange = ({ target }) => location.assign(`?${new URLSearchParams({ feature: target.value })}#view=${current}`);
  paint(masthead, [features, feature, state, branch, steerable], () => [
    h("div.brand", {}, h("img", { src: "icon.svg", width: 24, height: 24, alt: "" }), h("span", {}, "naxos")),
    features.length > 1
      ? h("select", { "aria-label": "Feature", onchange, "data-key": "feature" }, features.map((name) => h("option", { value: name, selected: name === feature }, name)))
      : h("h1.clip", {}, feature),
    state && runBadge(state),
    h("span.id.clip", { title: "The branch that stories land on" }, branch),
    h("span.push"),
    steerable && [commandButton(state === "paused" ? "resume" : "pause"), commandButton("abort")],
  ]);
}

function drawNotices() {
  const { run, next, questions = [] } = status ?? {};
  const note = (state, ...text) => h("p.note", { "data-state": state }, h("span", {}, text));
  const command = run && h("code", {}, next.at(-1).command);
  const first = current !== "inbox" && questions[0];
  paint(notices, [problem, run, next, questions.length, first?.id], () => [
    problem && note(run?.status === "completed" ? "pending" : "failed", capital(problem)),
    run?.status === "not-started" && status.progress.pending > 0 && note("pending", "This feature has not been run here. Start it with ", command),
    run && !isLive(run) && !["not-started", "planned", "completed"].includes(run.status) &&
      note(run.status === "failed" || run.status === "crashed" ? "failed" : "pending", `${capital(run.reason ?? "no run is live").replace(/\.$/, "")}. Go on with `, command),
    first &&
      h(
        "a.note",
        { href: "#view=inbox", "data-state": "paused" },
        icon("paused"),
        h("div.clip", {}, first.storyId && h("b", {}, `${first.storyId} `), first.summary),
        h("strong.push", {}, questions.length > 1 ? `Answer ${count(questions.length, "question")}` : "Answer"),
      ),
  ]);
}

function drawPanel(id, part) {
  if (panel?.id !== id) {
    const leaving = panel;
    if (!leaving) opener = document.activeElement;
    leaving?.element.remove();
    panel = id && storyPanel(id, closePanel);
    if (panel) body.append(panel.element);
    (panel ? panel.element : opener)?.focus();
  }
  panel?.update(status, part);
}

const closePanel = () => location.assign(link({ story: "", part: "" }));

function draw() {
  const { view, story, part } = route();
  if (Object.hasOwn(views, view)) current = view;
  else history.replaceState(null, "", link({ view: current }));
  drawMasthead();
  drawNotices();
  if (!status) return;

  const open = status.questions.length;
  document.title = `${open ? `(${open}) ` : ""}${status.run.feature} · naxos`;
  top.hidden = false;
  put(top, figures(present()));
  const tab = (name, i) =>
    h("a", { href: `#view=${name}`, "data-key": name, "aria-current": name === current && "page", title: `Press ${i + 1}` }, capital(name), name === "inbox" && open > 0 && badge("paused", open));
  paint(tabs, [current, open], () => Object.keys(views).map(tab));
  drawPanel(story || undefined, part);
  if (!views[current].element.isConnected) put(main, views[current].element);
  views[current].update(status, story);
}

addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog") || event.target.matches("input, textarea, select")) return;
  const view = Object.keys(views)[event.key - 1];
  if (view) location.assign(`#view=${view}`);
  else if (event.key === "Escape" && panel) closePanel();
});
setInterval(() => {
  if (!status || !isLive(status.run) || document.hidden) return;
  put(top, figures(present()));
  views.timeline.tick();
}, 1000);

follow(
  (latest) => {
    [status, heardAt, problem] = [latest, Date.now(), undefined];
    draw();
  },
  (error) => {
    problem = error.message;
    draw();
  },
);
features = await read("features").catch(() => []); // follow says what is wrong
drawMasthead();
