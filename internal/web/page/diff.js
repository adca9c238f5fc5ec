// Shows a unified diff, file by file.

import { empty, h } from "./dom.js";

// Files past so many lines in all start folded, and are drawn when opened.
const linesAtOnce = 1500;

// A control character could reorder or hide what a person approves, so it is shown by its number.
const revealed = (text) =>
  text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `<U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`);

function parse(text) {
  const files = [];
  let file, before, after;
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const starts = line.startsWith("diff --git ");
    if (starts || !file) {
      files.push((file = { name: starts ? line.replace(/^diff --git .* "?b\//, "") : "", lines: [], added: 0, removed: 0 }));
      before = after = undefined;
      if (starts) continue;
    }
    if (hunk) {
      [before, after] = [+hunk[1], +hunk[2]];
      file.lines.push({ kind: "aside", line });
    } else if (before === undefined) {
      if (!/^(index|---|\+\+\+|new file mode 100644)/.test(line)) file.lines.push({ kind: "aside", line });
    } else if (line[0] === "+") {
      file.added++;
      file.lines.push({ kind: "added", line, number: after++ });
    } else if (line[0] === "-") {
      file.removed++;
      file.lines.push({ kind: "removed", line, number: before++ });
    } else if (line[0] === " ") {
      before++;
      file.lines.push({ kind: "kept", line, number: after++ });
    } else {
      file.lines.push({ kind: "aside", line });
    }
  }
  return files;
}

export function diff(text) {
  if (!text) return empty("No change yet");
  let shown = 0;
  return parse(revealed(text)).map(({ name, lines, added, removed }) => {
    const open = (shown += lines.length) <= linesAtOnce;
    const body = () => h("pre", { tabindex: 0 }, h("code", {}, lines.map((l) => h(`span.${l.kind}`, { "data-line": l.number }, l.line))));
    const unfold = ({ target }) => target.querySelector("pre") || target.append(body());
    return h(
      "details.diff",
      { open, ontoggle: unfold },
      h("summary", {}, h("span.name", {}, name), added > 0 && h("ins", {}, `+${added}`), removed > 0 && h("del", {}, `−${removed}`)),
      open && body(),
    );
  });
}
