import traceback
import unittest


def identify(test):
    name = test.id()
    module = sys.modules.get(type(test).__module__)
    if module and name.startswith(module.__name__ + "."):
        return {
            "suite": module.__name__,
            "name": name[len(module.__name__) + 1 :],
            "leaf": name.rpartition(".")[2],
            "file": os.path.abspath(getattr(module, "__file__", None) or "."),
        }
    return {"name": name}


class Result(unittest.TextTestResult):
    current = None

    def startTest(self, test):
        super().startTest(test)
        self.current, self.status, self.message = test, None, ""
        if not unloadable(test):
            emit("start", **identify(test))

    def stopTest(self, test):
        super().stopTest(test)
        if self.current is test and self.status and not unloadable(test):
            emit("test", status=self.status, message=self.message, **identify(test))
        self.current = None

    def note(self, test, status, err=None):
        message = ""
        if err:
            summary = traceback.format_exception_only(err[0], err[1])[-1].partition("\n")[0]
            message = "%s\n%s\n%s" % (summary, test, self._exc_info_to_string(err, test))
        if unloadable(test):
            emit("broken", name=test._testMethodName, message=str(err[1]))
        elif self.current is not None:
            self.status, self.message = worst(self.status or "passed", status), self.message or message
        elif status == "skipped":
            emit("test", status=status, **identify(test))
        else:  # the fixture of a class or a module
            emit("broken", name=test.id(), message=message)

    def addSuccess(self, test):
        super().addSuccess(test)
        self.note(test, "passed")

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self.note(test, "failed", err)

    def addError(self, test, err):
        super().addError(test, err)
        frames = {frame.f_code.co_name for frame, _ in traceback.walk_tb(err[2])}
        self.note(test, "errored" if frames & {"setUp", "tearDown", "asyncSetUp", "asyncTearDown"} else "failed", err)

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err)
        self.note(subtest, "failed" if err else "passed", err)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.note(test, "skipped")

    def addExpectedFailure(self, test, err):
        super().addExpectedFailure(test, err)
        self.note(test, "skipped")

    def addUnexpectedSuccess(self, test):
        super().addUnexpectedSuccess(test)
        self.note(test, "failed")

    def stopTestRun(self):
        super().stopTestRun()
        emit("end")


def unloadable(test):
    return type(test).__name__ == "_FailedTest"


if __name__ == "__main__":
    # As under "python -m unittest", modules come from the working folder.
    if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.getcwd()
    runner = type("Runner", (unittest.TextTestRunner,), {"resultclass": Result})
    try:
        unittest.main(module=None, argv=["python -m unittest"] + sys.argv[1:], testRunner=runner)
    except Exception:  # a module that the command names did not load
        emit("broken", name="unittest", message=traceback.format_exc(limit=-2))
        emit("end")
        raise
