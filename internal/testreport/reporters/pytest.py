import traceback

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests():
    outcome = yield
    if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        error = outcome.excinfo[1]
        cause = error.__cause__ or error
        lines = traceback.format_exception(type(cause), cause, cause.__traceback__, limit=-1)
        emit("broken", file=str(error.path), message="".join(lines))
        emit("end")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # the workers of xdist send their reports to the main process
        config.pluginmanager.register(Reporter(str(config.rootdir)))


class Reporter:
    def __init__(self, root):
        self.root = root
        self.outcomes = {}

    def identify(self, nodeid):
        file, _, name = nodeid.partition("::")
        function, parameters, _ = name.partition("[")
        return {
            "file": os.path.normpath(os.path.join(self.root, file)),
            "name": name or file,
            "leaf": function.rpartition("::")[2],
            "parent": function if parameters else "",
        }

    def pytest_collectreport(self, report):
        file = self.identify(report.nodeid)["file"]
        if report.failed:
            emit("broken", file=file, message=report.longreprtext)
        elif report.skipped:
            emit("test", file=file, name="(module)", status="skipped")

    def pytest_runtest_logstart(self, nodeid):
        emit("start", **self.identify(nodeid))

    def pytest_runtest_logreport(self, report):
        # A test reports its setup, its call, each subtest and its teardown.
        status, message = self.outcomes.pop(report.nodeid, (None, ""))
        if report.outcome == "rerun":
            return
        if report.failed:
            status = worst(status or "passed", "errored" if report.when in ("setup", "teardown") else "failed")
            crash = getattr(report.longrepr, "reprcrash", None)
            message = message or "\n\n".join(filter(None, [crash and crash.message, report.longreprtext]))
        elif report.skipped and not hasattr(report, "context") or hasattr(report, "wasxfail"):
            status = worst(status or "passed", "skipped")
        elif report.when == "call":
            status = status or "passed"
        if report.when in ("setup", "call"):
            self.outcomes[report.nodeid] = status, message
        elif status:
            emit("test", status=status, message=message, **self.identify(report.nodeid))

    def pytest_sessionfinish(self, exitstatus):
        if exitstatus in (2, 3, 4):
            emit("broken", name="pytest", message="pytest stopped early, with exit status %d." % exitstatus)
        emit("end")
