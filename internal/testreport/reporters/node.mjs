import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

export default async function* report(events) {
  const groups = []; // the enclosing suites and tests, by depth
  const printed = new Map(); // each file's standard error
  const running = new Map();
  let late = ""; // an error thrown after its test had ended; it names no file, and precedes that file's result

  for await (const { type, data } of events) {
    if (type === "test:diagnostic" && /^(Error|Warning)/.test(data.message)) late = data.message;
    if (!data?.file) continue;
    const file = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    if (type === "test:stderr") {
      printed.set(file, clip((printed.get(file) ?? "") + data.message.replace(/\n?$/, "\n"), 8000));
      continue;
    }
    // Node reports a file as a test when it holds none, or fails outside of them.
    const isFile = data.nesting === 0 && data.name !== undefined && resolve(data.name) === file;
    const place = [file, data.line, data.column, data.name].join(":");

    if (type === "test:dequeue" && !isFile && data.type !== "suite") running.set(place, { file, name: data.name });
    if (type === "test:start") groups.splice(data.nesting, Infinity, { name: data.name, held: [] });
    if (type !== "test:pass" && type !== "test:fail") continue;
    running.delete(place);

    const error = data.details?.error;
    const own = error && error.failureType !== "subtestsFailed";
    const message = own ? explain(error.cause ?? error) : "";
    if (isFile) {
      const reason = late || ownFrames(printed.get(file) ?? "") || `${message} (exit ${error?.signal ?? error?.exitCode})`;
      if (error) emit("broken", { file, message: reason });
      late = "";
      continue;
    }

    // Whether a group is a test, and so a parent, is known only when it ends. Its tests are held until then.
    const name = [...groups.slice(0, data.nesting).map((group) => group.name), data.name].join(" > ");
    const tests = groups[data.nesting]?.held.splice(0) ?? [];
    const skipped = Boolean(data.skip || data.todo || data.expectFailure) || data.skip === "" || data.todo === "";
    if (data.details?.type === "suite") {
      if (own && !skipped) emit("broken", { file, message: `${name}: ${message}` });
      if (skipped) for (const test of tests) test.status = "skipped";
    } else {
      for (const test of tests) test.parent ??= name;
      let status = error ? "failed" : "passed";
      if (["hookFailed", "cancelledByParent"].includes(error?.failureType)) status = "errored";
      tests.push({ file, name, leaf: data.name, status: skipped ? "skipped" : status, message });
    }
    const outer = groups[data.nesting - 1];
    for (const test of tests) outer ? outer.held.push(test) : emit("test", test);
  }

  for (const test of groups.flatMap((group) => group.held)) emit("test", test);
  for (const test of running.values()) emit("start", test);
  emit("end");
}
