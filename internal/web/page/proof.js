// Says what let a story land, or why it has not.

import { h, listing } from "./dom.js";

const mostItems = 12;
const doubtful = ["unproven", "changed-tests", "flaky"];

function ground({ kind, label, items }) {
  const list = listing(label, items.slice(0, mostItems), kind);
  const rest = items.slice(mostItems);
  if (rest.length) list.append(h("details", {}, h("summary.muted", {}, `${rest.length} more`), h(`ul.${kind}`, {}, rest.map((item) => h("li", {}, item)))));
  if (doubtful.includes(kind)) list.classList.add("doubtful");
  return list;
}

export function proof({ status, reason, proof: grounds }) {
  if (grounds.length) return grounds.map(ground);
  return reason && status !== "paused" && h("p.note", { "data-state": status }, reason);
}
