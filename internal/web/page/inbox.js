// The open questions, each with every action that it offers.

import { act, read } from "./api.js";
import { diff } from "./diff.js";
import { empty, h, keyed, put } from "./dom.js";
import { capital, dollars, duration, moment } from "./format.js";
import { storyLink } from "./route.js";
import { badge } from "./states.js";
import { confirm, tell } from "./steer.js";

const tones = { red: "failed", yellow: "paused", green: "in-progress" };

/** Gives a list of questions, and update to call with those that are open. */
export function questions() {
  const element = h("div.stack.questions");
  const place = keyed(element, (q) => q.id, question);
  return {
    element,
    update(open) {
      element.hidden = open.length === 0;
      place(open);
    },
  };
}

export function inbox() {
  const list = questions();
  const nothing = h("div.card", {}, empty("Nothing needs you", "When a story needs a decision, its question appears here. The other stories go on meanwhile."));
  return {
    element: h("section.inbox", { "aria-label": "Inbox" }, list.element, nothing),
    update({ questions: open }) {
      nothing.hidden = open.length > 0;
      list.update(open);
    },
  };
}

function question(q) {
  const { trigger, safety, storyTitle, diffStat, costUsd } = q.metadata;
  return h(
    "article.card.question",
    { "data-question": q.id, "data-about": q.storyId },
    h(
      "div.stack.padded",
      {},
      h(
        "header",
        {},
        h(
          "div.row",
          {},
          badge(tones[safety], trigger ?? q.type),
          q.storyId && h("a.about.clip", { href: storyLink(q.storyId) }, h("span.id", {}, q.storyId), " ", storyTitle),
          h("time.muted.push", {}, moment(q.createdAt)),
        ),
        h("h2", {}, q.summary),
      ),
      q.detail && h("p.prose", {}, q.detail),
      diffStat && change(q),
    ),
    form(q, `${dollars(costUsd)} spent so far.${q.timeout ? ` With no answer in ${duration(q.timeout)}: ${q.fallback}.` : ""}`),
  );
}

// A diff can be large, so it is fetched once its question is in sight.
function change(q) {
  const element = h("div.change", {}, h("pre.output", {}, q.metadata.diffStat));
  const sight = new IntersectionObserver(([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    sight.disconnect();
    read("question", { id: q.id }).then(
      (whole) => put(element, diff(whole.metadata.diff)),
      (error) => element.append(h("p.note", { "data-state": "failed" }, `The diff could not be loaded: ${error.message}`)),
    );
  });
  sight.observe(element);
  return element;
}

// Two actions may read a value differently, so an amount has a field of its own.
function form(q, footnote) {
  const effects = q.metadata.actions ?? [];
  const takes = (effect) => effect.takes ?? (effect.action === "input" ? "text" : undefined);
  const any = (kind) => effects.some((effect) => takes(effect) === kind);
  const prompt = any("text") ? "Your answer, for the agent" : "Your reason, if you have one";
  const text = (any("text") || any("reason")) && h("textarea", { rows: 2, placeholder: prompt, "aria-label": prompt });
  const amount = any("amount") && h("input", { inputmode: "decimal", placeholder: "New limit in dollars", "aria-label": "New limit in dollars" });
  const problem = h("p.note", { role: "alert", "data-state": "failed", hidden: true });
  const fields = h("fieldset.answer");

  async function answer(effect, option) {
    const field = { text, reason: text, amount }[takes(effect)];
    const value = option?.key ?? field?.value ?? "";
    if (effect.action === "abort" && !(await confirm({ title: "Abort the run?", detail: `${capital(effect.does)}.`, verb: "Abort" }))) return;
    try {
      if (takes(effect) === "text" && !value.trim()) throw new Error("Write your answer first.");
      fields.disabled = true;
      await act("answer", { id: q.id, action: effect.action, value });
      tell(`Answered${q.storyId ? ` ${q.storyId}` : ""}: ${effect.action}`);
    } catch (error) {
      fields.disabled = problem.hidden = false;
      put(problem, capital(error.message));
      field?.focus();
    }
  }

  const choice = (effect, i, option) =>
    h(
      "button.choice",
      // The second half of a double click may land on the next question, which has moved up meanwhile.
      { "data-action": effect.action, "data-first": i === 0 && !option, onclick: ({ detail }) => detail < 2 && answer(effect, option) },
      h("strong", {}, option?.label ?? (effect.action === "input" ? "Answer" : capital(effect.action))),
      h("span", {}, capital(effect.does)),
    );
  const choices = effects.map((effect, i) => (effect.action === "choose" ? q.options?.map((option) => choice(effect, i, option)) : choice(effect, i)));
  return put(fields, amount, text, problem, h("div.choices", {}, choices), h("small.muted", {}, footnote));
}
