package cli

import (
	"github.com/spf13/cobra"

	"naxos/internal/store"
)

// output says how a run is shown.
type output struct {
	headless, verbose, quiet, silent bool
	web                              bool
	statusFile                       string
}

func (o *output) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.headless, "headless", false, "print a line for each event, in place of the terminal view")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "also print each check and each tool that an agent uses")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print only warnings, errors and the summary")
	flags.BoolVar(&o.silent, "silent", false, "print only errors")
	flags.BoolVar(&o.web, "web", false, "also serve the web page")
	flags.StringVar(&o.statusFile, "status-file", "", "keep the status, as JSON, in this `file`")
}

func (o output) level() store.Level {
	switch {
	case o.silent:
		return store.Error
	case o.quiet:
		return store.Warn
	case o.verbose:
		return store.Debug
	}
	return store.Info
}
