// How each state of a story looks. Each has a shape, so that colour is never the only sign.

import { h, svg } from "./dom.js";
import { capital } from "./format.js";

export const states = {
  passed: { label: "Passed", path: "M4.8 8.3l2.2 2.2 4.2-4.7" },
  "in-progress": { label: "Working", path: "M8 1.5a6.5 6.5 0 0 1 6.5 6.5" },
  paused: { label: "Needs you", path: "M8 4.6v3.9M8 11.2v.1" },
  failed: { label: "Failed", path: "M5.6 5.6l4.8 4.8M10.4 5.6l-4.8 4.8" },
  blocked: { label: "Blocked", path: "M5.2 8h5.6" },
  skipped: { label: "Skipped", path: "M5.4 10.6l5.2-5.2" },
  pending: { label: "Pending", path: "" },
};

export const label = (state) => states[state]?.label ?? state;

export function icon(state) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "data-state": state, role: "img", "aria-label": label(state) },
    svg("circle", { cx: 8, cy: 8, r: 6.5 }),
    svg("path", { d: states[state]?.path }),
  );
}

export const badge = (state, text = label(state)) => h("span.badge", { "data-state": state }, text);

/** Says in a word or two where a story stands. */
export function standing({ status, doing, attempts }) {
  if (status === "in-progress" && doing) return capital(doing) + (attempts > 1 ? `, try ${attempts}` : "");
  return status === "pending" ? "" : label(status);
}

const runs = {
  "not-started": "pending",
  running: "in-progress",
  paused: "paused",
  waiting: "paused",
  completed: "passed",
  failed: "failed",
  crashed: "failed",
};

export const runBadge = (status) => badge(runs[status] ?? "skipped", capital(status.replace("-", " ")));

export const isLive = (run) => run.status === "running" || run.status === "paused";
