export default class Reporter {
  constructor() {
    // Tests may run in Jest's own process, and end it.
    this.running = new Set();
    process.on("exit", (code) => {
      for (const file of this.running) emit("broken", { file, message: `The process exited with status ${code} during these tests.` });
      if (this.running.size > 0) emit("end");
    });
  }

  onTestStart(test) {
    this.running.add(test.path);
  }

  onTestResult(_test, result) {
    const file = result.testFilePath;
    this.running.delete(file);
    for (const test of result.testResults) {
      emit("test", {
        file,
        name: [...test.ancestorTitles, test.title].join(" > "),
        leaf: test.title,
        status: ["passed", "failed"].includes(test.status) && !(test.failing && test.status === "passed") ? test.status : "skipped",
        message: ownFrames(test.failureMessages.join("\n")),
      });
    }
    const error = result.testExecError;
    if (error && !/must contain at least one test/.test(error.message)) {
      emit("broken", { file, message: ownFrames(result.failureMessage || explain(error)) });
    }
  }

  onRunComplete(_contexts, results) {
    if (results.runExecError) emit("broken", { name: "jest", message: explain(results.runExecError) });
    emit("end");
  }
}
