package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"naxos/internal/proc"
	"naxos/internal/testreport"
	"naxos/internal/workspace"
)

// Check implements Runner.
func (l *Local) Check(ctx context.Context, check Check) (CheckResult, error) {
	result, err := l.check(ctx, check)
	if errors.Is(err, workspace.ErrGone) {
		return l.check(ctx, check)
	}
	return result, err
}

func (l *Local) check(ctx context.Context, check Check) (CheckResult, error) {
	p, err := l.enter(ctx, workspace.ForChecks, check.Site, check.Tree, check.Head, check.Log)
	if err != nil {
		return CheckResult{}, err
	}
	defer p.leave()
	if p.failedSetup != nil {
		return CheckResult{Results: []Result{*p.failedSetup}, Tree: check.Tree}, nil
	}
	var all CheckResult
	for _, command := range check.Commands {
		dir := check.Site.Workdir
		if command.Name == Hook {
			dir = ""
		}
		result, err := p.run(ctx, command, dir, check.Log)
		if _, statErr := os.Stat(p.Temp); statErr != nil {
			return all, workspace.ErrGone
		} else if err != nil {
			return all, err
		}
		all.Results = append(all.Results, result)
	}
	if check.Keep {
		all.Tree, err = l.snapshot(p.Workspace, check.Tree)
	}
	return all, err
}

// outputLimit is the most of a command's output that a prompt may get.
const outputLimit = 16 << 10

// run runs a command in a folder of the workspace.
func (p *place) run(ctx context.Context, command Command, dir, logPrefix string) (Result, error) {
	result := Result{Command: command, Log: fmt.Sprintf("%s-%s.log", strings.TrimSuffix(logPrefix, ".log"), command.Name)}
	spec := p.spec(dir, true, p.site.StripEnv)
	spec.Argv = []string{p.site.Shell, "-c", command.Line}
	var tests *testreport.Run
	if command.Name.RunsTests() {
		scratch, err := os.MkdirTemp(p.Temp, "report-")
		if err != nil {
			return result, err
		}
		request := testreport.Request{Command: command.Line, Dir: spec.Dir, Scratch: scratch, JUnit: command.JUnit, Env: spec.Env}
		if tests, err = testreport.Prepare(request); err != nil {
			return result, fmt.Errorf("prepare `%s`: %w", command.Line, err)
		}
		spec.Argv[2], spec.Env = tests.Command, append(spec.Env, tests.Env...)
	}

	log, err := p.local.createLog(result.Log)
	if err != nil {
		return result, err
	}
	defer func() { _ = log.Close() }()
	tail := proc.NewTail(outputLimit)
	spec.Stdout = io.MultiWriter(tail, log)
	spec.Stderr = spec.Stdout

	timed, cancel := context.WithTimeoutCause(ctx, p.site.Timeout, errTimedOut)
	defer cancel()
	began := time.Now()
	err = proc.Run(timed, spec)
	result.Took = time.Since(began)
	exit, exited := errors.AsType[*proc.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case err == nil:
		result.Status = Passed
	case errors.Is(err, errTimedOut):
		result.Status, result.Why = Unknown, fmt.Sprintf("no end after %s (execution.verificationTimeoutSeconds)", p.site.Timeout)
	case exited && exit.Signal != 0:
		result.Status, result.Why = Unknown, exit.Error()
	case exited:
		result.Status, result.Why = Failed, exit.Error()
	default:
		return result, fmt.Errorf("run `%s`: %w", command.Line, err)
	}

	if err := log.WriteCloser.Close(); err != nil {
		return result, fmt.Errorf("write a log: %w", err)
	}
	if tests != nil && tests.PerTest() && result.Status != Unknown {
		const whole = 1 << 62
		p.addReport(&result, tests, io.NewSectionReader(log.file, 0, whole))
	}
	if result.Status != Passed {
		result.Output = p.explain(spec, p.local.Redactor.String(tail.String()))
	}
	return result, nil
}

// addReport reads each test's result. An exit status of zero passes only if the tests agree.
func (p *place) addReport(result *Result, tests *testreport.Run, output io.Reader) {
	report, err := tests.Read(output)
	result.Report = report
	if err == nil {
		for _, list := range [][]testreport.Test{report.Tests, report.Broken} {
			for i := range list {
				list[i].Message = p.local.Redactor.String(list[i].Message)
			}
		}
	}
	ran := func(t testreport.Test) bool { return t.Status != testreport.Skipped }
	switch {
	case result.Status == Failed:
	case err != nil:
		result.Status, result.Why = Unknown, "its results cannot be read: "+err.Error()
	case len(report.Broken) > 0 || slices.ContainsFunc(report.Tests, Red):
		result.Status, result.Why = Failed, "exit status 0, but tests failed"
	case !slices.ContainsFunc(report.Tests, ran):
		result.Status, result.Why = Unknown, "no test ran"
	}
}

// Red reports whether a test ran and did not pass.
func Red(t testreport.Test) bool {
	return t.Status == testreport.Failed || t.Status == testreport.Errored
}

// explain adds what the sandbox denied, and takes out the workspace's path, which is not the reader's.
func (p *place) explain(spec proc.Spec, output string) string {
	if spec.Sandbox != nil {
		if denied := spec.Sandbox.Explain(output); denied != "" {
			output = strings.TrimRight(output, "\n") + "\n" + denied
		}
	}
	return strings.NewReplacer(p.Dir+string(filepath.Separator), "", p.Dir, ".", p.Temp, "$TMPDIR").Replace(output)
}
