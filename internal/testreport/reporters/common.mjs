// The start of each JavaScript reporter. events.go reads what emit writes.
import { appendFileSync } from "node:fs";

const eventsFile = "EVENTS_FILE";

function emit(kind, fields = {}) {
  const event = { kind };
  for (const [key, value] of Object.entries(fields)) {
    if (value) event[key] = clip(String(value), key === "message" ? 4000 : 1000);
  }
  appendFileSync(eventsFile, JSON.stringify(event) + "\n");
}

function clip(text, limit) {
  return text.length <= limit ? text : text.slice(0, limit / 2) + "\n[…]\n" + text.slice(-limit / 2);
}

// ownFrames drops the stack frames of the runtime and of libraries.
function ownFrames(text) {
  const foreign = /^\s*at .*(node:|node_modules|<anonymous>\)$|index \d+\)$)/;
  return String(text).split("\n").filter((line) => !foreign.test(line)).join("\n");
}

// explain starts with the error's type, from which a wrong call is told from a failed expectation.
function explain(error) {
  if (typeof error?.message !== "string") return String(error);
  const frames = String(error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line));
  return [`${error.name ?? "Error"}: ${error.message}`, error.diff?.length > 10 && error.diff, ownFrames(frames.join("\n"))]
    .filter(Boolean)
    .join("\n");
}
