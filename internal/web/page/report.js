// Draws the report in one file, from the data inside it.

import { h, listing } from "./dom.js";
import { figures } from "./figures.js";
import { count, dollars, moment } from "./format.js";
import { graph } from "./graph.js";
import { proof } from "./proof.js";
import { badge, icon, label, runBadge } from "./states.js";
import { costs } from "./tables.js";
import { timeline } from "./timeline.js";

const { status, report, timeline: spans, costs: spent } = JSON.parse(document.getElementById("data").textContent);
const { run } = status;

const anchor = (id) => `story-${id}`;
const link = (id) => `#${encodeURIComponent(anchor(id))}`;

function result(story) {
  const { id, title, attempts, tier, cost, commit } = story;
  const facts = [commit ? `Landed as ${commit.slice(0, 8)}` : label(story.status), attempts > 0 && [count(attempts, "attempt"), tier, dollars(cost)]];
  return h(
    "article.stack.padded.proof",
    { id: anchor(id) },
    h("div.row.wrap", {}, icon(story.status), h("span.id", {}, id), h("h3", {}, title), h("small.muted.push", {}, facts.flat().filter(Boolean).join(" · "))),
    proof(story),
  );
}

const tones = { met: "passed", unmet: "failed", waived: "paused" };
const criterion = ({ id, storyId, text, state, reason }) =>
  h("div.criterion", {}, h("span.id", {}, id), h("p", {}, text, " ", h("a.id", { href: link(storyId) }, storyId), reason && h("span.muted.prose", {}, `\n${reason}`)), badge(tones[state] ?? "pending", state));

const [drawing, lanes, tables] = [graph(link), timeline(link), costs(link)];
const results = [...report.stories, ...report.closing];
document.body.append(
  h(
    "div.report",
    {},
    h(
      "header.masthead",
      {},
      h("div.brand", {}, h("img", { src: document.querySelector("link[rel=icon]").href, width: 24, height: 24, alt: "" }), h("span", {}, "naxos")),
      h("h1.clip", {}, run.feature),
      runBadge(run.status),
      h("span.id.clip", {}, run.branch),
      h("small.muted.push", {}, moment(status.updatedAt)),
    ),
    h("section.card.figures", { "aria-label": "Summary" }, figures(status)),
    h(
      "main.stack",
      {},
      run.reason && h("p.note", { "data-state": "pending" }, run.reason),
      listing("Failing since before the feature", report.failingTests),
      [h("h2", {}, "Dependencies"), drawing.element, h("h2", {}, "Timeline"), lanes.element],
      results.length > 0 && [h("h2", {}, "Proof"), h("section.card.proofs", {}, results.map(result))],
      report.criteria.some(({ state }) => state !== "untested") && [h("h2", {}, "Acceptance"), h("section.card.proofs", {}, report.criteria.map(criterion))],
      [h("h2", {}, "Cost"), tables.element],
    ),
  ),
);
drawing.update(status);
lanes.update(status, spans);
tables.update(status, spent);
