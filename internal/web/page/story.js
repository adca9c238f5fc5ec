// The panel for one story: its proof, attempts, transcript and diff.

import { paced, read } from "./api.js";
import { diff } from "./diff.js";
import { empty, h, listing, paint, put } from "./dom.js";
import { capital, clock, dollars, duration } from "./format.js";
import { questions } from "./inbox.js";
import { proof } from "./proof.js";
import { link, storyLink } from "./route.js";
import { badge, icon, label, standing } from "./states.js";
import { commandButton } from "./steer.js";
import { transcript } from "./transcript.js";

const parts = { overview, attempts, transcript, diff: change };

/** Gives the panel of the story with this id, and update to call with the status and the part to show. */
export function storyPanel(id, close) {
  const [header, tabs, content] = [h("header"), h("nav.tabs", { "aria-label": "Story" }), h("div.content")];
  const element = h("aside.card.panel", { tabindex: -1, "aria-label": id }, header, tabs, content);
  const made = {};
  let status, part, story;

  function show() {
    if (!story) return;
    const view = (made[part] ??= parts[part]());
    if (!view.element.isConnected) put(content, view.element);
    view.update(story, status);
  }
  const load = paced(async () => {
    try {
      story = await read("story", { id });
      show();
    } catch (error) {
      if (!story) put(content, empty("This story cannot be shown", capital(error.message)));
    }
  });

  function update(latest, wanted) {
    [status, part] = [latest, Object.hasOwn(parts, wanted) ? wanted : "overview"];
    const at = [...status.stories, ...status.closing].find((s) => s.id === id) ?? { status: "", title: "" };
    paint(header, [at.status, standing(at), at.title, at.planned], () => [
      h(
        "div.row",
        {},
        h("span.id.clip", {}, id),
        at.status && badge(at.status, standing(at) || label(at.status)),
        h("span.push"),
        ["failed", "skipped"].includes(at.status) && !at.planned && commandButton("retry", id),
        ["pending", "in-progress", "paused", "blocked"].includes(at.status) && commandButton("skip", id),
        h("button.button.quiet", { onclick: close, "aria-label": "Close", title: "Close (Esc)", "data-key": "close" }, "✕"),
      ),
      h("h2", {}, at.title),
    ]);
    const tab = (name) => h("a", { href: link({ part: name }), "data-key": name, "aria-current": name === part && "page" }, capital(name));
    paint(tabs, link({ part }), () => Object.keys(parts).map(tab));
    show();
    load();
  }
  return { id, element, update };
}

function overview() {
  const [asked, rest] = [questions(), h("div.stack")];
  const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  const chip = ([id, status]) => (status ? h("a.chip.row", { href: storyLink(id), "data-key": id }, icon(status), id) : h("span.chip", {}, id));
  const chips = (title, list) => list.length > 0 && h("section.listing", {}, h("h4", {}, title), h("div.row.wrap", {}, list.map(chip)));

  function update({ history, ...story }, status) {
    asked.update(status.questions.filter((q) => q.storyId === story.id));
    const states = new Map(status.stories.map((s) => [s.id, s.status]));
    const needs = story.dependencies.map((id) => [id, states.get(id)]);
    const neededBy = status.stories.filter((s) => s.dependencies.includes(story.id)).map((s) => [s.id, s.status]);
    const facts = [
      fact("Attempts", story.attempts || ""),
      fact("Tier", story.tier),
      fact("Cost", history.length > 0 && dollars(story.cost)),
      fact("Strategy", story.routing.testStrategy),
      fact("Commit", story.commit && h("code", {}, story.commit.slice(0, 8))),
    ];
    paint(rest, [story, needs, neededBy], () => [
      facts.some(Boolean) && h("dl.facts", {}, facts),
      proof(story),
      story.description && h("section.listing", {}, h("h4", {}, "Description"), h("p.prose", {}, story.description)),
      listing("Acceptance criteria", story.acceptanceCriteria),
      chips("Needs", needs),
      chips("Needed by", neededBy),
    ]);
  }
  return { element: h("div.stack", {}, asked.element, rest), update };
}

function attempts() {
  const element = h("div.stack");
  const took = (from, to) => to && duration(Date.parse(to) - Date.parse(from));
  const step = (state, at, name, facts, ...more) =>
    h("li", { "data-state": state }, h("p", {}, at && h("time", {}, clock(at)), h("strong", {}, name), " ", h("span.muted", {}, facts.filter(Boolean).join(" · "))), more);

  const call = ({ outcome, role, model, agent, startedAt, endedAt, cost }) => {
    const state = { finished: "passed", asked: "paused" }[outcome] ?? (outcome ? "failed" : "in-progress");
    return [startedAt, step(state, startedAt, capital(role), [model ?? agent, outcome ?? "at work", took(startedAt, endedAt), dollars(cost)])];
  };
  const check = ({ label, failed, harmless, start, end, result }) => [
    start,
    step(failed ? "failed" : harmless ? "pending" : "passed", start, capital(label), [result.slice(label.length), took(start, end)]),
  ];
  const refusal = ({ category, message, file, line, detail }) =>
    step(
      "failed",
      undefined,
      "Sent back",
      [category, file && (line ? `${file}:${line}` : file)],
      h("p.note", { "data-state": "failed" }, message),
      detail && h("details", {}, h("summary", {}, "Evidence"), h("pre.output", { tabindex: 0 }, detail)),
    );
  const attempt = ({ number, tier, calls, checks, refusals }) => {
    const steps = [...calls.map(call), ...checks.map(check)].sort(([a], [b]) => Date.parse(a) - Date.parse(b));
    return [h("h3.row", {}, `Attempt ${number}`, tier && badge("pending", tier)), h("ol.steps", {}, steps.map(([, item]) => item), refusals.map(refusal))];
  };

  // Each attempt is painted alone, so that evidence stays open while a later one goes on.
  function update({ history }) {
    paint(element, history.length, (n) => (n ? history.map(() => h("section.stack.attempt")) : empty("No attempt yet")));
    history.forEach((item, i) => paint(element.children[i], item, attempt));
  }
  return { element, update };
}

function change() {
  const element = h("div.stack.files");
  let id, version;
  const load = paced(() =>
    read("diff", { id }).then(
      (text) => paint(element, text, diff),
      (error) => paint(element, [error.message], ([message]) => empty("The diff cannot be shown", capital(message))),
    ),
  );
  function update(story) {
    const now = JSON.stringify([story.commit, story.status, story.history.flatMap(({ calls, checks }) => [calls.map((c) => c.outcome), checks.length])]);
    if (now === version) return;
    [id, version] = [story.id, now];
    load();
  }
  return { element, update };
}
