// The figures at the top: progress, time and cost.

import { h, meter } from "./dom.js";
import { count, dollars, duration, moment } from "./format.js";
import { icon, isLive, states } from "./states.js";

const figure = (value, words, ...rest) => h("div.figure", {}, h("p.clip", {}, h("b", {}, value), " ", words), rest);

export function figures({ run, progress, cost, iterations, durationMs, timeLeftMs }) {
  const { total, inProgress, skipped } = progress;
  const counts = { ...progress, "in-progress": inProgress, pending: progress.pending - inProgress - skipped };
  const present = Object.keys(states).filter((state) => counts[state] > 0);
  const share = cost.limit ? cost.spent / cost.limit : 0;
  const outlook = timeLeftMs === null ? `Started ${moment(run.startedAt)}` : `About ${duration(Math.ceil(timeLeftMs / 1000) * 1000)} left`;
  return [
    figure(
      progress.passed.toLocaleString("en"),
      `of ${count(total, "story", "stories")} passed`,
      meter(...present.filter((state) => state !== "pending").map((state) => [counts[state] / total, state])),
      h("ul.tally", {}, present.map((state) => h("li", {}, icon(state), `${counts[state].toLocaleString("en")} ${state === "paused" ? "waiting for you" : states[state].label.toLowerCase()}`))),
    ),
    figure(
      dollars(cost.spent),
      cost.limit ? `of ${dollars(cost.limit)}` : "with no limit",
      meter([share, share >= 1 ? "failed" : share >= 0.8 ? "paused" : "in-progress"]),
      h("small.clip", {}, count(iterations, "agent call"), cost.estimated && ", estimated"),
    ),
    figure(
      run.startedAt ? duration(isLive(run) ? Math.ceil(durationMs / 1000) * 1000 : durationMs) : "–",
      run.startedAt && (isLive(run) ? "so far" : "in the last run"),
      timeLeftMs === null ? meter([isLive(run) || !run.startedAt ? 0 : 1, "pending"]) : meter([durationMs / (durationMs + timeLeftMs), "pending"]),
      h("small.clip", {}, run.startedAt ? outlook : "No run yet"),
    ),
  ];
}
