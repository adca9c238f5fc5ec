package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"naxos/internal/view"
	"naxos/internal/web"
)

func init() { register(serveCommand) }

func serveCommand(a *app) *cobra.Command {
	var feature string
	var port int
	cmd := &cobra.Command{
		Use: "serve", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "See and steer runs in a browser, and serve their metrics",
		Long: "Serve listens on loopback until it is interrupted, before, during or after a run. The address that it prints " +
			"holds a token, which is new at each start unless NAXOS_WEB_TOKEN gives one.",
		Example: "  naxos serve\n  naxos serve -f login --port 7070",
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			readers, err := p.served(feature)
			if err != nil {
				return err
			}
			server, err := startPage(ctx, port, readers...)
			if err != nil {
				return err
			}
			defer server.Close()
			err = show(a, map[string]string{"url": server.URL()}, func(w io.Writer) error {
				say(w, "Open %s\nCtrl-C stops the page, and no run.", server.URL())
				return nil
			})
			if err == nil {
				<-ctx.Done()
			}
			return err
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().Lookup("feature").Usage = "serve only the feature with this `name`"
	cmd.Flags().IntVar(&port, "port", 0, "the `port` to listen on (default: any that is free)")
	return cmd
}

// served gives the feature that -f names, or else each that has a plan, with the one that ran last in front.
func (p *project) served(feature string) ([]*view.Reader, error) {
	names, _ := p.nax.Features() // reader says what is wrong
	if feature != "" || len(names) < 2 {
		r, err := p.reader(feature)
		return []*view.Reader{r}, err
	}
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	latest, err := st.Runs("", 1)
	if err != nil {
		return nil, err
	}
	var readers []*view.Reader
	var problems error
	for _, name := range names {
		switch r, err := p.reader(name); {
		case err != nil:
			problems = errors.Join(problems, err)
		case len(latest) > 0 && latest[0].Feature == name:
			readers = slices.Insert(readers, 0, r)
		default:
			readers = append(readers, r)
		}
	}
	if len(readers) == 0 {
		return nil, problems
	}
	return readers, nil
}

// startPage serves some features until the server is closed. Port 0 is any that is free.
func startPage(ctx context.Context, port int, readers ...*view.Reader) (*web.Server, error) {
	return web.Start(ctx, web.Options{Readers: readers, Port: port, Token: os.Getenv("NAXOS_WEB_TOKEN"), By: os.Getenv("USER")})
}
