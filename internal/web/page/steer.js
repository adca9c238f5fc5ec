// Gives commands, asking first where they stop something, and says how they went.

import { act } from "./api.js";
import { h, put } from "./dom.js";
import { capital } from "./format.js";

export const toast = h("div.toast", { role: "status" });
let fading;

export function tell(text) {
  put(toast, capital(text));
  clearTimeout(fading);
  fading = setTimeout(() => put(toast), 5000);
}

/** Resolves to {value}, with the reason that was typed if one is asked for, or to undefined if the user cancels. */
export function confirm({ title, detail, verb, withReason }) {
  return new Promise((resolve) => {
    const reason = withReason && h("input", { placeholder: "Why, if you like", "aria-label": "Reason" });
    const cancel = h("button.button.push", { type: "button", autofocus: !reason, onclick: () => dialog.close() }, "Cancel");
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue ? { value: reason?.value } : undefined);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      dialog.close("yes");
    };
    const buttons = h("div.row", {}, cancel, h("button.button.primary", {}, verb));
    const dialog = h("dialog.card", { onclose, "aria-label": title }, h("form.stack", { onsubmit }, h("h2", {}, title), h("p.muted", {}, detail), reason, buttons));
    document.body.append(dialog);
    dialog.showModal();
  });
}

const commands = {
  pause: () => ({ done: "Paused. The calls under way finish, and no others start." }),
  resume: () => ({ done: "Resumed." }),
  abort: () => ({ done: "The run is stopping.", title: "Abort the run?", detail: "Its agents stop now. Everything is kept, and naxos run goes on from here." }),
  skip: (id) => ({ done: `${id} is skipped.`, title: `Skip ${id}?`, detail: "Its work is kept, and the stories that need it are blocked until you retry it." }),
  retry: (id) => ({ done: `${id} starts afresh.` }),
};

/** A button for a command on the run, or on the story with this id. */
export function commandButton(command, id) {
  const { done, title, detail } = commands[command](id);
  const verb = capital(command);
  async function onclick() {
    const given = title ? await confirm({ title, detail, verb, withReason: true }) : {};
    if (given) act(command, { id, ...given }).then(() => tell(done), (error) => tell(error.message));
  }
  // Pause and Resume share a key, so that focus stays on the button as it changes.
  const key = command === "resume" ? "pause" : command;
  return h(command === "abort" ? "button.button.danger" : "button.button", { onclick, "data-key": key, "data-command": command }, verb);
}
