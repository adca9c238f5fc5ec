package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"naxos/internal/ask"
	"naxos/internal/plan"
	"naxos/internal/view"
)

// answerBuckets run, in seconds, from a model's answer to a night's sleep.
var answerBuckets = []float64{1, 10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600}

// metrics counts afresh from the store at each scrape, so that no restart loses or repeats anything.
func (a api) metrics(w http.ResponseWriter, _ *http.Request) {
	set := metrics.NewSet()
	for _, r := range a.Readers {
		m := measures{set, r}
		// One feature with a broken plan does not hide the others.
		m.gauge("readable").Set(oneIf(m.questions() == nil && m.costs() == nil && m.stories() == nil))
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metrics.ExposeMetadata(true)
	set.WritePrometheus(w)
}

// measures adds one feature to a set. Labels are given as pairs of name and value.
type measures struct {
	set *metrics.Set
	r   *view.Reader
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (m measures) series(name string, labels []string) string {
	labels = append([]string{"feature", m.r.Feature}, labels...)
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, fmt.Sprintf(`%s="%s"`, labels[i], labelEscapes.Replace(strings.ToValidUTF8(labels[i+1], "?"))))
	}
	return "naxos_" + name + "{" + strings.Join(pairs, ",") + "}"
}

func (m measures) gauge(name string, labels ...string) *metrics.Gauge {
	return m.set.GetOrCreateGauge(m.series(name, labels), nil)
}

func (m measures) counter(name string, labels ...string) *metrics.FloatCounter {
	return m.set.GetOrCreateFloatCounter(m.series(name+"_total", labels))
}

func (m measures) questions() error {
	all, err := m.r.Store.Questions(m.r.Feature)
	open := m.gauge("questions_open")
	for _, q := range all {
		for _, d := range q.Deliveries {
			m.counter("delivery_failures", "channel", d.Channel).Add(float64(d.Failures))
		}
		trigger := string(q.Metadata.Trigger)
		switch a := q.Answer; {
		case q.Phase.Open():
			open.Inc()
		case q.Phase == ask.Withdrawn:
			m.counter("questions", "trigger", trigger, "channel", "none", "outcome", "withdrawn").Add(1)
		case a != nil:
			m.counter("questions", "trigger", trigger, "channel", a.Via, "outcome", string(a.Action)).Add(1)
			waited := m.series("time_to_answer_seconds", []string{"trigger", trigger, "channel", a.Via})
			m.set.GetOrCreatePrometheusHistogramExt(waited, answerBuckets).Update(float64(max(a.RespondedAt-q.CreatedAt, 0)) / 1000)
		}
	}
	return err
}

func (m measures) costs() error {
	costs, err := m.r.Costs()
	if err != nil {
		return err
	}
	for _, c := range costs.ByTier {
		m.counter("agent_calls", "tier", c.Name).Add(float64(c.Calls))
		m.counter("cost_dollars", "tier", c.Name).Add(float64(c.Cost))
		for kind, n := range map[string]int64{
			"input": c.Tokens.Input, "output": c.Tokens.Output, "cache_read": c.Tokens.CacheRead, "cache_write": c.Tokens.CacheWrite,
		} {
			m.counter("tokens", "tier", c.Name, "kind", kind).Add(float64(n))
		}
	}
	return nil
}

func (m measures) stories() error {
	status, err := m.r.Status()
	if err != nil {
		return err
	}
	counts, attempts := map[plan.Status]int{}, 0
	for _, s := range status.Stories {
		counts[s.Status]++
		attempts += s.Attempts
	}
	for _, s := range []plan.Status{plan.Pending, plan.InProgress, plan.Paused, plan.Passed, plan.Failed, plan.Skipped, plan.Blocked} {
		m.gauge("stories", "status", string(s)).Set(float64(counts[s]))
	}
	m.gauge("attempts").Set(float64(attempts))
	m.gauge("run_live").Set(oneIf(status.Run.Status.Live()))
	if limit := status.Cost.Limit; limit != nil {
		m.gauge("cost_limit_dollars").Set(float64(*limit))
	}
	return nil
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
