package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/store"
	"naxos/internal/view"
)

func init() { register(interactCommand) }

func interactCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "interact", GroupID: groupSteer, Args: cobra.NoArgs,
		Short: "List and answer questions, whether or not a run is live",
		Example: `  naxos interact list
  naxos interact show qk3v7xw2ma
  naxos interact respond qk3v7xw2ma --action reject --value "keep the old flag"`,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listQuestionsCommand(a), showQuestionCommand(a), respondCommand(a), cancelQuestionCommand(a))
	return cmd
}

func listQuestionsCommand(a *app) *cobra.Command {
	var feature string
	cmd := &cobra.Command{
		Use: "list", Args: cobra.NoArgs,
		Short:   "List the open questions, of one feature or of all",
		Example: "  naxos interact list -f login --json",
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			st, err := p.storeOf(feature)
			if err != nil {
				return err
			}
			open, err := st.OpenQuestions(feature)
			if err != nil {
				return err
			}
			requests := make([]ask.Request, len(open))
			for i, q := range open {
				requests[i] = q.Request
			}
			return show(a, requests, func(w io.Writer) error {
				if len(requests) == 0 {
					say(w, "No question is open.")
				}
				for i, q := range requests {
					if i > 0 {
						say(w, "")
					}
					say(w, "%s  %s\n\n  %s\n", q.ID, q.Title(), strings.ReplaceAll(plain.Clip(q.Body(), 2000), "\n", "\n  "))
					if q.Metadata.Diff != "" {
						say(w, "  naxos interact show %s", q.ID)
					}
					say(w, "  %s", q.Command())
				}
				return nil
			})
		}),
	}
	a.featureFlag(cmd, &feature)
	return cmd
}

func showQuestionCommand(a *app) *cobra.Command {
	return a.questionCommand(&cobra.Command{
		Use: "show ID", Short: "Show a question in full, with its diff", Example: "  naxos interact show qk3v7xw2ma | less",
	}, func(_ *project, st *store.Store, id string) error {
		q, err := st.Question(id)
		if err != nil {
			return err
		}
		return show(a, q, func(w io.Writer) error {
			say(w, "%s\n", q.Text())
			if q.Metadata.Diff != "" {
				say(w, "%s", strings.TrimSuffix(plain.Code(q.Metadata.Diff), "\n"))
			}
			if q.Phase.Open() {
				say(w, "\n%s", q.Command())
			} else {
				say(w, "\nClosed: %s", q.Outcome())
			}
			return nil
		})
	})
}

func respondCommand(a *app) *cobra.Command {
	var action, value string
	cmd := a.questionCommand(&cobra.Command{
		Use: "respond ID --action ACTION [--value TEXT]", Short: "Answer a question; the first answer wins",
		Example: `  naxos interact respond qk3v7xw2ma --action approve
  naxos interact respond qk3v7xw2ma --action input --value "use UTC"`,
	}, func(p *project, st *store.Store, id string) error {
		if action == "" {
			return errors.New(`say what to do with --action, as in --action approve, or --action input --value "your answer"`)
		}
		answer := ask.Answer{RequestID: id, Action: policy.Action(action), Value: value, RespondedBy: os.Getenv("USER"), Via: viaCommand}
		return p.closedQuestion(st, id, st.Answer(answer))
	})
	cmd.Flags().StringVar(&action, "action", "", "approve, reject, choose, input, skip or abort")
	cmd.Flags().StringVar(&value, "value", "", "the `text` that goes with it: a reason, an answer, an option or an amount")
	_ = cmd.RegisterFlagCompletionFunc("action",
		cobra.FixedCompletions([]string{"approve", "reject", "choose", "input", "skip", "abort"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func cancelQuestionCommand(a *app) *cobra.Command {
	return a.questionCommand(&cobra.Command{
		Use: "cancel ID", Short: "Withdraw a question, which lets nothing through", Example: "  naxos interact cancel qk3v7xw2ma",
	}, func(p *project, st *store.Store, id string) error { return p.closedQuestion(st, id, st.Cancel(id)) })
}

// questionCommand completes a command that takes a question's id. The id alone finds it, so -f only narrows completion.
func (a *app) questionCommand(cmd *cobra.Command, run func(p *project, st *store.Store, id string) error) *cobra.Command {
	var feature string
	a.featureFlag(cmd, &feature)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = a.withProject(func(_ *cobra.Command, p *project, args []string) error {
		st, err := p.store()
		if err != nil {
			return err
		}
		return run(p, st, args[0])
	})
	cmd.ValidArgsFunction = a.completion(func(p *project) (ids []string) {
		if st, err := p.store(); err == nil {
			open, _ := st.OpenQuestions(feature)
			for _, q := range open {
				ids = append(ids, cobra.CompletionWithDesc(q.ID, q.Title()))
			}
		}
		return ids
	})
	return cmd
}

// completion makes a completion out of a list from the project.
func (a *app) completion(list func(*project) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		p, err := a.project()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer p.close()
		return list(p), cobra.ShellCompDirectiveNoFileComp
	}
}

// closedQuestion tells of an attempt to close a question, which ended with err.
func (p *project) closedQuestion(st *store.Store, id string, err error) error {
	if _, late := errors.AsType[*ask.ClosedError](err); late {
		return &exitError{exitFailed, err}
	} else if err != nil {
		return err
	}
	q, err := st.Question(id)
	if err != nil {
		return err
	}
	q.Metadata.Diff = ""
	return show(p.app, q, func(w io.Writer) error {
		if say(w, "%s: %s", q.Title(), q.Outcome()); !st.Live(q.Feature) {
			say(w, "No run is live: `%s` goes on from here.", view.GoOn(st, q.Feature))
		}
		return nil
	})
}

// storeOf opens the store for a command that covers all features unless -f names one. A name that the project has
// never had is refused, as an empty list would hide the slip.
func (p *project) storeOf(feature string) (*store.Store, error) {
	st, err := p.store()
	if err != nil || feature == "" {
		return st, err
	}
	if runs, err := st.Runs(feature, 1); err != nil || len(runs) > 0 {
		return st, err
	}
	_, err = p.reader(feature)
	return st, err
}
