package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"naxos/internal/money"
	"naxos/internal/plan"
)

// Run is one `naxos run` of a feature.
type Run struct {
	ID      string    `json:"id"`
	Feature string    `json:"feature"`
	Status  RunStatus `json:"status"`
	// Again holds the arguments, less the feature, that take a run further if it has not completed.
	Again []string `json:"again,omitempty"`
	// Delivered says what --merge or --pr did.
	Delivered string `json:"delivered,omitempty"`
	// Reason says why it ended, unless it completed.
	Reason  string    `json:"reason,omitempty"`
	PID     int       `json:"pid"`
	Branch  string    `json:"branch"`
	Started time.Time `json:"startedAt"`
	Ended   time.Time `json:"endedAt,omitzero"`
	// Parallel is how many agents may work at once.
	Parallel int `json:"parallel"`
	// Limit is the feature's cost limit as it stands; zero is none.
	Limit money.USD `json:"costLimit"`
	// Estimated marks cost that a subscription covers.
	Estimated bool `json:"costEstimated,omitempty"`
}

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run. One that was killed is stored as Running, and read as Crashed.
const (
	Running     RunStatus = "running"
	Paused      RunStatus = "paused"
	Completed   RunStatus = "completed"
	Planned     RunStatus = "planned" // it only made the plan
	Failed      RunStatus = "failed"
	Waiting     RunStatus = "waiting" // it ended with questions open
	Aborted     RunStatus = "aborted"
	Interrupted RunStatus = "interrupted"
	Crashed     RunStatus = "crashed"
)

// Live reports whether a run with this status has a process.
func (s RunStatus) Live() bool { return s == Running || s == Paused }

// PutRun saves a run.
func (t *Tx) PutRun(r Run) {
	t.exec(`INSERT INTO runs (id, feature, started, run) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET run = excluded.run`,
		r.ID, r.Feature, millis(r.Started), t.encode(r))
}

// Runs gives the latest runs of a feature, or of all features, newest first. A negative limit gives all.
func (s *Store) Runs(feature string, limit int) ([]Run, error) {
	runs, err := collect(s, document[Run], "SELECT run FROM runs WHERE ?1 IN ('', feature) ORDER BY rowid DESC LIMIT ?2", feature, limit)
	superseded := map[string]bool{}
	for i, run := range runs {
		if run.Status.Live() && (superseded[run.Feature] || !s.Live(run.Feature)) {
			runs[i].Status = Crashed
		}
		superseded[run.Feature] = true
	}
	return runs, err
}

// ErrRunning is returned by Lock while another process runs the feature.
var ErrRunning = errors.New("is already running")

// Lock claims a feature until unlock is called or the process dies.
func (s *Store) Lock(feature string) (unlock func(), err error) {
	if err := os.MkdirAll(s.Path("locks"), 0o700); err != nil {
		return nil, err
	}
	// Live holds the lock for an instant, and so does a killed run's child between its fork and its exec.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	lock := s.lock(feature)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s %w: watch it with `naxos status -f %[1]s --watch`, or stop it with `naxos abort -f %[1]s`", feature, ErrRunning)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Live reports whether a process holds the feature.
func (s *Store) Live(feature string) bool {
	lock := s.lock(feature)
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (s *Store) lock(feature string) *flock.Flock {
	return flock.New(s.Path("locks/" + plan.Slug(feature)))
}
