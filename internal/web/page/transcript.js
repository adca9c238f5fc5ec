// Shows the end of a call's or a check's output, and follows it while it is written.

import { address, read } from "./api.js";
import { empty, h, paint } from "./dom.js";

// Output goes to a file and not through the store, so no update tells of it.
const interval = 500;

/** Gives the element, and update to call with a story. It follows the latest call until another log is chosen. */
export function transcript() {
  const choose = ({ target }) => {
    chosen = target.value;
    load();
  };
  const select = h("select", { "aria-label": "Call or check", onchange: choose });
  const download = h("a.button.quiet.push", { download: "naxos.log" }, "Download all");
  const output = h("pre.output", { tabindex: 0, "aria-label": "Output" });
  const reader = h("div.transcript", {}, h("div.row", {}, select, download), output);
  const nothing = empty("No agent has worked on this story yet");
  const element = h("div.transcript", {}, reader, nothing);
  let logs, chosen, timer, showing;

  async function load() {
    clearTimeout(timer);
    const log = logs.find(({ name }) => name === chosen) ?? logs.findLast(({ call }) => call) ?? logs.at(-1);
    if (!log || !element.isConnected) return;
    select.value = log.name;
    download.href = address("log", { log: log.name });
    const mine = (timer = log.open ? setTimeout(load, interval) : {});
    const text = await read("tail", { log: log.name }).catch(() => undefined);
    if (text === undefined || (mine !== timer && select.value !== log.name)) return;

    const atEnd = showing !== log.name || output.scrollTop + output.clientHeight >= output.scrollHeight - 24;
    const shown = output.textContent;
    if (text.startsWith(shown)) text === shown || output.append(text.slice(shown.length));
    else output.textContent = text;
    output.dataset.idle = log.open ? "Waiting for output…" : "It printed nothing.";
    if (atEnd) output.scrollTop = output.scrollHeight;
    showing = log.name;
  }

  function update({ history, status }) {
    logs = history.flatMap(({ number, calls, checks }) =>
      [
        ...calls.map((c) => ({ name: c.log, at: c.startedAt, label: `${c.role}, ${c.model ?? c.tier}`, call: true, open: !c.outcome && status !== "pending" })),
        ...checks.filter(({ log }) => log).map((c) => ({ name: c.log, at: c.start, label: c.result })),
      ]
        .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
        .map((log) => ({ ...log, label: `Attempt ${number}: ${log.label}` })),
    );
    reader.hidden = !(nothing.hidden = logs.length > 0);
    paint(select, logs, () => logs.map(({ name, label }) => h("option", { value: name }, label)));
    load();
  }
  return { element, update };
}
