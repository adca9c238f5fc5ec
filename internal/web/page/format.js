// Words for numbers and times.

export const dollars = (amount = 0) => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

export const compact = (n) => n.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${+(ms / 1000).toFixed(1)}s`;
  const s = Math.round(ms / 1000);
  const pair = (large, unit, small, smallUnit) => `${Math.floor(large)}${unit}${small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : ""}`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return pair(s / 60, "m", s % 60, "s");
  if (s < 86400) return pair(s / 3600, "h", (s % 3600) / 60, "m");
  return pair(s / 86400, "d", (s % 86400) / 3600, "h");
}

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
