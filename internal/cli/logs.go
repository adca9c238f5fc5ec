package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"naxos/internal/plain"
	"naxos/internal/store"
	"naxos/internal/view"
)

type logsOptions struct {
	feature, story, run, level string
	follow, output             bool
}

func init() { register(logsCommand) }

func logsCommand(a *app) *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use: "logs", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "Print the events of runs, and the output of agents and checks",
		Example: `  naxos logs --follow                  until the live run ends
  naxos logs --run latest --level warn
  naxos logs --story US-004 --output   with all that its agents and checks printed`,
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			if o.output && !cmd.Flags().Changed("level") {
				o.level = string(store.Debug) // which is that of a story's checks
			}
			return p.logs(cmd.Context(), o)
		}),
	}
	a.featureFlag(cmd, &o.feature)
	flags := cmd.Flags()
	flags.StringVarP(&o.story, "story", "s", "", "only the events of the story with this `id`")
	flags.StringVarP(&o.run, "run", "r", "", "only the events of the run with this `id`, or latest")
	flags.StringVar(&o.level, "level", string(store.Info), "the least that is shown: debug, info, warn or error")
	flags.BoolVar(&o.follow, "follow", false, "go on printing until the run ends")
	flags.BoolVar(&o.output, "output", false, "print the whole output of each call and check under its event")
	_ = cmd.RegisterFlagCompletionFunc("story", a.storyCompletion(&o.feature))
	return cmd
}

func (p *project) logs(ctx context.Context, o logsOptions) error {
	if o.output && p.json {
		return errors.New("--output prints text; with --json, each event names its output's file under `log`")
	}
	st, err := p.storeOf(o.feature)
	if err != nil {
		return err
	}
	filter, err := p.logFilter(st, o)
	if err != nil {
		return err
	}
	out, color := bufio.NewWriterSize(p.stdout, 64<<10), p.color()
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var last store.Event
	printEvent := func(e store.Event) error {
		if p.json {
			return encoder.Encode(e)
		}
		if e.Run != last.Run || e.Feature != last.Feature {
			heading := fmt.Sprintf("── %s · %s · %s", e.Feature, e.Time.Format(time.DateOnly), e.Run)
			_, _ = fmt.Fprintln(out, color.Paint(view.Faint, strings.TrimSuffix(plain.Line(heading, 200), " ·")))
		}
		last = e
		if _, err := fmt.Fprintln(out, view.Line(e, color)); err != nil || !o.output || e.Log == "" || e.Kind == store.CallStarted {
			return err
		}
		r, err := p.newReader(e.Feature)
		if err != nil {
			return err
		}
		return r.CopyLog(out, e.Log)
	}
	if filter.After, err = st.Scan(filter, printEvent); err != nil || !o.follow {
		return errors.Join(err, out.Flush())
	}
	if err := out.Flush(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- p.awaitRuns(ctx, o.feature)
		stop()
	}()
	err = st.Follow(ctx, filter, func(e store.Event) error { return errors.Join(printEvent(e), out.Flush()) })
	stop()
	return errors.Join(err, <-ended)
}

func (p *project) logFilter(st *store.Store, o logsOptions) (store.Filter, error) {
	level := store.Level(strings.Replace(strings.ToLower(o.level), "warning", "warn", 1))
	filter := store.Filter{Feature: o.feature, Story: o.story, Level: level}
	if !slices.Contains(store.Levels, level) {
		return filter, fmt.Errorf("--level takes debug, info, warn or error, not %q", o.level)
	}
	if o.run != "" {
		run, err := view.FindRun(st, o.feature, o.run)
		if err != nil {
			return filter, err
		}
		filter.Run = run.ID
	}
	if o.story == "" {
		return filter, nil
	}
	// A story that has left the plan still has its events.
	if found, err := st.Events(store.Filter{Feature: o.feature, Story: o.story, Limit: 1}); err != nil || len(found) > 0 {
		return filter, err
	}
	r, err := p.reader(p.orLive(o.feature))
	if err != nil {
		return filter, err
	}
	status, err := r.Status()
	if err != nil {
		return filter, err
	}
	story, err := status.Find(o.story)
	filter.Story = story.ID
	return filter, err
}

// awaitRuns waits until no run of the feature, or of any, is live. Where there has been none, it waits for the first.
func (p *project) awaitRuns(ctx context.Context, feature string) error {
	st, err := p.store()
	if err != nil {
		return err
	}
	changed, err := st.Watch(ctx)
	if err != nil {
		return err
	}
	for {
		runs, err := st.Runs(feature, -1)
		if err != nil || len(runs) > 0 && !slices.ContainsFunc(runs, func(run store.Run) bool { return run.Status.Live() }) {
			return err
		}
		select {
		case <-changed:
		case <-time.After(time.Second): // a run that is killed says nothing
		case <-ctx.Done():
			return nil
		}
	}
}
