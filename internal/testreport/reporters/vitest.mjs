function visit(task, file, names, hookFailed) {
  const state = task.result?.state;
  const errors = task.result?.errors ?? [];
  const message = errors.map(explain).join("\n");
  if (task.tasks) {
    const broken = errors.length > 0 && !/^No test (suite )?found in/.test(errors[0].message);
    if (broken) emit("broken", { file, message: [...names, message].join(": ") });
    for (const child of task.tasks) visit(child, file, [...names, child.name], hookFailed || broken);
    return;
  }
  const test = { file, name: names.join(" > "), leaf: task.name };
  if (state === "run") return emit("start", test);
  let status = hookFailed && !task.result?.startTime ? "errored" : "skipped";
  if (state === "pass" && !task.fails) status = "passed";
  if (state === "fail") status = ["run", "fail"].includes(task.result.hooks?.beforeEach) ? "errored" : "failed";
  emit("test", { ...test, status, message });
}

export default class Reporter {
  // Vitest 3 and later.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // Vitest 3 and earlier.
  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    const key = (file) => `${file.filepath} ${file.projectName}`;
    for (const file of [...files].sort((a, b) => (key(a) < key(b) ? -1 : 1))) visit(file, file.filepath, [], false);
    for (const error of errors) {
      const cause = error.cause ? "\n" + explain(error.cause) : "";
      emit("broken", { name: error.VITEST_TEST_PATH ?? "vitest", file: error.VITEST_TEST_PATH, message: explain(error) + cause });
    }
    emit("end");
  }
}
