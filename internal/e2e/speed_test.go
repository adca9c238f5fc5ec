package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"naxos/internal/e2e/e2etest"
)

// These benchmarks are the method of docs/performance.md. Each reports a ratio to a baseline taken beside it.

// usage is what a command took. The memory is its own peak, without its children's, and is known only on Linux.
type usage struct{ seconds, mebibytes float64 }

func measure(p *e2etest.Project, program string, args ...string) (u usage) {
	p.T.Helper()
	cmd := p.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for sample := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-ended:
			if u.seconds = time.Since(began).Seconds(); err != nil {
				p.T.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
			}
			return u
		case <-sample:
			u.mebibytes = max(u.mebibytes, peakMebibytes(cmd.Process.Pid))
		}
	}
}

func timedRun(p *e2etest.Project, workers int) usage {
	return measure(p, e2etest.Binary(), "run", "--parallel", strconv.Itoa(workers))
}

// bareLoop does the least that any tool must for each story: call the agent, run the tests once, commit.
func bareLoop(p *e2etest.Project, test string, stories []string) float64 {
	return measure(p, "sh", append([]string{"-ec", `for id; do
		NAX_STORY_ID=$id NAX_ROLE=implementer sh "$STAGE/agent.sh" </dev/null; ` + test + `; git add -A; git commit -qm $id
	done`, "loop"}, stories...)...).seconds
}

func medianOf(runs int, take func() float64) float64 {
	all := make([]float64, runs)
	for i := range all {
		all[i] = take()
	}
	slices.Sort(all)
	return all[runs/2]
}

func numbered(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = "S" + strconv.Itoa(i)
	}
	return ids
}

func BenchmarkUnevenGraph(b *testing.B) {
	// Four chains of three stories, each of one or five seconds. The longest takes seven, and all together 24.
	var stories []string
	for _, chain := range []string{"A", "B", "C", "D"} {
		stories = append(stories, chain+"1", chain+"2:"+chain+"1", chain+"3:"+chain+"2")
	}
	p := shop(b, "{}", stories...)
	p.Play("implementer", "case $ID in A3 | B2 | C1) sleep 5 ;; *) sleep 1 ;; esac; solve")
	b.ReportMetric(timedRun(p, 4).seconds/7, "x-critical-path")
}

// The bound is the base's checks, one agent, the story's own checks and those of its merge.
func BenchmarkSlowTests(b *testing.B) {
	for _, agents := range []int{16, 100} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			agent, suite := agents/8, agents/16
			p := shop(b, fmt.Sprintf(`{"quality": {"commands": {"test": "sleep %d; sh check.sh"}}, "execution": {"maxParallelChecks": %d, "costLimit": 1000}}`, suite, 3*agents), numbered(agents)...)
			p.Play("implementer", fmt.Sprintf("sleep %d; solve", agent))
			run := timedRun(p, agents)
			b.ReportMetric(run.seconds/float64(agent+3*suite), "x-bound")
			b.ReportMetric(run.mebibytes, "MiB")
		})
	}
}

func BenchmarkInstantAgent(b *testing.B) {
	stories := numbered(50)
	var run usage
	b.ReportMetric(medianOf(5, func() float64 {
		run = timedRun(shop(b, "{}", stories...), 4)
		return run.seconds / bareLoop(shop(b, "{}", stories...), "sh check.sh", stories)
	}), "x-bare-loop")
	b.ReportMetric(run.mebibytes, "MiB")
}

// documented is a project with a plan of stories that add no test, so that its suite does not grow.
func documented(b *testing.B, count int) *e2etest.Project {
	p := shop(b, "{}")
	p.Write(map[string]string{e2etest.PlanFile: strings.ReplaceAll(e2etest.Plan(numbered(count)...), `"status"`, `"tags": ["docs"], "status"`)})
	p.Play("implementer", `mkdir -p "docs/${ID%??}"; echo "$ID" >"docs/${ID%??}/$ID.md"`)
	return p
}

func BenchmarkManyStories(b *testing.B) {
	for _, count := range []int{500, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			few := medianOf(3, func() float64 { return timedRun(documented(b, 50), 4).seconds / 50 })
			run := timedRun(documented(b, count), 4)
			b.ReportMetric(run.seconds/float64(count)/few, "x-per-story-at-50")
			b.ReportMetric(run.mebibytes, "MiB")
		})
	}
}

// What twenty more stories add leaves out the first checkout, which both sides pay once.
func BenchmarkManyFiles(b *testing.B) {
	files := e2etest.Shell()
	for i := range 10_000 {
		files[fmt.Sprintf("lib/%d/%d", i/100, i)] = strconv.Itoa(i)
	}
	var naxos, loop float64
	for count, sign := range map[int]float64{2: -1, 22: 1} {
		stories := numbered(count)
		files[e2etest.PlanFile] = e2etest.Plan(stories...)
		naxos += sign * timedRun(e2etest.New(b, maps.Clone(files)), 1).seconds
		loop += sign * bareLoop(e2etest.New(b, maps.Clone(files)), "sh check.sh", stories)
	}
	b.ReportMetric(naxos/loop, "x-bare-loop")
}

func BenchmarkAGigabyteOfOutput(b *testing.B) {
	const talk = `yes 'The agent has much to say, and says all of it more than once.' | head -c 1073741824`
	p := shop(b, "{}", "A")
	p.Play("implementer", talk+"; solve")
	run := timedRun(p, 1)
	b.ReportMetric(run.seconds/measure(p, "sh", "-c", talk+" | cat >../copy").seconds, "x-cat")
	b.ReportMetric(run.mebibytes, "MiB")
}

// Each command reads a plan of which up to 50 stories have been run.
func BenchmarkCommands(b *testing.B) {
	for _, count := range []int{50, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			p := documented(b, 50)
			timedRun(p, 4)
			p.Write(map[string]string{e2etest.PlanFile: e2etest.Plan(numbered(count)...), "tasks.md": "- [ ] Make " + strings.Join(numbered(count), "\n- [ ] Make ")})
			for _, command := range []string{
				"--version", "status", "status --json", "logs", "report", "report --html", "diagnose", "runs list", "interact list", "config",
				"features list", "precheck", "run --dry-run", "prompts --story S7", "clean", "import tasks.md -f imported --force",
			} {
				b.Run(command, func(b *testing.B) {
					took := func() float64 { return measure(p, e2etest.Binary(), strings.Fields(command)...).seconds }
					b.ReportMetric(medianOf(9, func() float64 { return took() / measure(p, "git", "status").seconds }), "x-git-status")
					b.ReportMetric(1000*medianOf(9, took), "ms")
				})
			}
		})
	}
}

var (
	realProject = flag.String("project", "", "the `folder` of a Go or Node project for BenchmarkARealProject, with its dependencies installed")
	realTest    = flag.String("project-test", "", "that project's test `command`")
)

// An instant agent adds a function and its test to somebody's project, eight times.
func BenchmarkARealProject(b *testing.B) {
	if *realProject == "" {
		b.Skip("it runs only with -project and -project-test")
	}
	stories := numbered(8)
	agent := `echo "module.exports = '$ID'" >"$ID.js"
		echo "require('node:test')('$ID', () => require('node:assert').equal(require('../$ID'), '$ID'))" >"test/$ID.test.js"`
	if _, err := os.Stat(filepath.Join(*realProject, "go.mod")); err == nil {
		agent = `package=$(grep -h -m1 '^package ' $(ls *.go | grep -v _test) | head -1)
			printf '%s\n\nfunc %s() int { return %s }\n' "$package" $ID $$ >"$ID.go"
			printf '%s\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s() == 0 {\n\t\tt.Fail()\n\t}\n}\n' "$package" $ID $ID >"${ID}_test.go"`
	}
	prepare := func() *e2etest.Project {
		p := e2etest.New(b, map[string]string{
			e2etest.PlanFile:   e2etest.Plan(stories...),
			".nax/config.json": fmt.Sprintf(`{"quality": {"commands": {"test": %q}}, "workspace": {"setup": %q}}`, *realTest, `test ! -d "$FROM/node_modules" || cp -R "$FROM/node_modules" .`),
		})
		p.Env = append(p.Env, "FROM="+*realProject)
		sh(p, `cp -R "$FROM"/* .; echo node_modules >.gitignore; git add -A; git commit -qm Project; `+*realTest)
		p.Play("implementer", agent)
		return p
	}
	loop := bareLoop(prepare(), *realTest, stories)
	run := timedRun(prepare(), 4)
	b.ReportMetric(run.seconds/loop, "x-bare-loop")
	b.ReportMetric(run.seconds, "s")
	b.ReportMetric(run.mebibytes, "MiB")
}
