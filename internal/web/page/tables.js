// The list of stories, and the tables of cost.

import { empty, h, keyed, meter, paint } from "./dom.js";
import { compact, count, dollars } from "./format.js";
import { badge, icon, label, standing, states } from "./states.js";

const rowsAtFirst = 200;

// A long table grows on request. columns are [heading, classes].
function table(columns, key, cells) {
  const body = h("tbody");
  const kinds = columns.map(([, kind]) => kind);
  const drawRow = (row, item) => paint(row, item, () => cells(item).map((cell, i) => h("td", { class: kinds[i] }, cell)));
  const place = keyed(body, key, () => h("tr"), drawRow);
  let [most, latest] = [rowsAtFirst, []];
  const more = h("button.button.more", { onclick: () => update(latest, (most *= 5)) });
  const head = h("thead", {}, h("tr", {}, columns.map(([heading, kind]) => h("th", { class: kind, scope: "col" }, heading))));
  function update(items) {
    place((latest = items).slice(0, most));
    more.hidden = items.length <= most;
    more.textContent = `Show more of ${items.length.toLocaleString("en")}`;
  }
  return { element: h("div", {}, h("table", {}, head, body), more), update };
}

const named = (link, { id, title, status }, current) =>
  h("a.row", { href: link(id), title, "data-key": id, "aria-current": current && "true" }, icon(status), h("span.id.clip", {}, id), h("span.clip", {}, title));

export function stories(link) {
  const list = table(
    [["Story"], ["State", "state wide"], ["Tier", "tier wide spare"], ["Attempts", "number wide spare"], ["Cost", "number"]],
    ({ id }) => id,
    (s) => [named(link, s, s.current), badge(s.status, standing(s) || label(s.status)), s.tier, s.attempts || "", s.attempts > 0 && dollars(s.cost)],
  );
  const search = h("input", { type: "search", placeholder: "Find a story", "aria-label": "Find a story", oninput: () => draw() });
  const options = Object.keys(states).map((state) => h("option", { value: state }, label(state)));
  const only = h("select", { "aria-label": "State", onchange: () => draw() }, h("option", { value: "" }, "Any state"), options);
  const found = h("small.muted.push.wide");
  const nothing = empty("No story matches");
  let all = [];

  function draw() {
    const words = search.value.trim().toLowerCase();
    const matches = all.filter((s) => (!only.value || s.status === only.value) && `${s.id} ${s.title}`.toLowerCase().includes(words));
    list.update(matches);
    nothing.hidden = matches.length > 0;
    found.textContent = count(matches.length, "story", "stories");
  }
  return {
    element: h("section.card.stories", { "aria-label": "Stories" }, h("div.toolbar", {}, search, only, found), h("div.viewport", {}, list.element, nothing)),
    update(status, selected) {
      all = [...status.stories, ...status.closing].map((story) => ({ ...story, current: story.id === selected }));
      draw();
    },
  };
}

export function costs(link) {
  const split = (title, heading) => {
    const list = table(
      [[heading], ["Share", "share"], ["Calls", "number wide spare"], ["Tokens", "number wide spare"], ["Cost", "number"]],
      ({ name }) => name,
      ({ name, story, share, calls, tokens, cost }) => {
        const used = Object.values(tokens).reduce((sum, n) => sum + n, 0);
        return [story ? named(link, story) : name, meter([share, "in-progress"]), calls.toLocaleString("en"), used ? compact(used) : "–", dollars(cost)];
      },
    );
    return { ...list, element: h("section.card", {}, h("h3", {}, title), list.element) };
  };
  const [byStory, byTier, byModel] = [split("By story", "Story"), split("By tier", "Tier"), split("By model", "Model")];
  const tables = h("div.costs", { hidden: true }, byStory.element, h("div.stack", {}, byTier.element, byModel.element));
  const nothing = h("div.card", { hidden: true }, empty("Nothing is spent yet", "The cost of each story and tier appears here with the first agent call."));
  return {
    element: h("section", { "aria-label": "Cost" }, tables, nothing),
    update(status, spent) {
      nothing.hidden = !(tables.hidden = spent.total.calls === 0);
      const known = new Map([...status.stories, ...status.closing].map(({ id, title, status }) => [id, { id, title, status }]));
      const shares = (list) => list.map((item) => ({ ...item, share: +(item.cost / (spent.total.cost || 1)).toFixed(3) }));
      byStory.update(shares(spent.byStory).map((item) => ({ ...item, story: known.get(item.name) })));
      byTier.update(shares(spent.byTier));
      byModel.update(shares(spent.byModel));
    },
  };
}
