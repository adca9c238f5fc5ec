package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// Run is one run, with what it did.
type Run struct {
	store.Run
	DurationMs int64     `json:"durationMs"`
	Calls      int       `json:"calls"`
	Cost       money.USD `json:"cost"`
	// Passed and Failed are the stories that came to that in this run.
	Passed []string `json:"passed"`
	Failed []string `json:"failed"`
}

// Runs gives the runs of a feature, or of all features, newest first.
func Runs(st *store.Store, feature string) ([]Run, error) {
	rows, err := st.Runs(feature, -1)
	if err != nil {
		return nil, err
	}
	runs, byID := make([]Run, len(rows)), map[string]*Run{}
	for i, row := range rows {
		runs[i], byID[row.ID] = Run{Run: row, Passed: []string{}, Failed: []string{}}, &runs[i]
		if runs[i].DurationMs, err = duration(st, row); err != nil {
			return nil, err
		}
	}
	calls, err := st.Calls(feature)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		if run := byID[call.Run]; run != nil {
			run.Calls, run.Cost = run.Calls+1, run.Cost+call.Cost
		}
	}
	_, err = st.Scan(store.Filter{Feature: feature, Kinds: []store.Kind{store.StoryPassed, store.StoryFailed}}, func(e store.Event) error {
		if run := byID[e.Run]; run != nil && e.Kind == store.StoryPassed {
			run.Passed = append(run.Passed, e.Story)
		} else if run != nil {
			run.Failed = append(run.Failed, e.Story)
		}
		return nil
	})
	return runs, err
}

// Latest stands for the newest run, wherever a run's id is asked for.
const Latest = "latest"

// FindRun gives the newest run whose id starts or ends with this one.
func FindRun(st *store.Store, feature, id string) (Run, error) {
	runs, err := Runs(st, feature)
	if err != nil {
		return Run{}, err
	}
	id = strings.ToLower(strings.TrimSpace(id))
	i := slices.IndexFunc(runs, func(run Run) bool {
		return id == Latest || strings.HasPrefix(run.ID, id) || strings.HasSuffix(run.ID, id)
	})
	if i < 0 {
		return Run{}, fmt.Errorf("there is no run %q; `naxos runs list` shows those there are", plain.Line(id, idWidth))
	}
	return runs[i], nil
}

// RunsText gives a line for each run.
func RunsText(runs []Run, color Color) string {
	if len(runs) == 0 {
		return "There has been no run yet.\n"
	}
	p := &page{Color: color}
	var rows [][]string
	for _, run := range runs {
		rows = append(rows, []string{
			run.ID, plain.Line(run.Feature, idWidth), p.runStatus(run.Status), run.Started.Local().Format("Jan _2 15:04"), Lasting(run.DurationMs),
			strconv.Itoa(len(run.Passed)), strconv.Itoa(len(run.Failed)), run.Cost.String(),
		})
	}
	p.table([]string{"RUN", "FEATURE", "STATUS", "STARTED", ">TOOK", ">PASSED", ">FAILED", ">COST"}, rows)
	return p.String()
}

// Text gives the run in full.
func (r Run) Text(color Color) string {
	p := &page{Color: color}
	p.line("%s of %s: %s", p.Paint(Strong, r.ID), plain.Line(r.Feature, idWidth), p.runStatus(r.Status))
	p.quote("  ", r.Reason)
	p.gap()
	fact := func(label, value string) {
		if value != "" {
			p.line("%s %s", p.Paint(Faint, Fit(label, len("Started:"))), value)
		}
	}
	fact("Started:", r.Started.Local().Format(time.DateTime))
	fact("Took:", Lasting(r.DurationMs))
	fact("Branch:", plain.Line(r.Branch, titleWidth))
	fact("Cost:", fmt.Sprintf("%s in %s, up to %d at once",
		Spend{Spent: r.Cost, Estimated: r.Estimated}, plain.Count(r.Calls, "agent call", "agent calls"), r.Parallel))
	fact("Passed:", plain.List(cleaned(r.Passed), mostItems))
	fact("Failed:", plain.List(cleaned(r.Failed), mostItems))
	p.gap()
	p.commands("Next:", []Command{command(r.Feature, "see its events", "logs --run %s", r.ID)})
	return p.String()
}
