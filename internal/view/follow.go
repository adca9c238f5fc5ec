package view

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/fsnotify/fsnotify"

	"naxos/internal/textfile"
)

// Follow hands fn the status now, and again after the store or the plan has changed or the run has died. It leaves
// at least gap between calls, and more where they are slow. When ctx ends it makes a last call, and returns.
func (r *Reader) Follow(ctx context.Context, gap time.Duration, fn func(*Status) error) error {
	const share = 10 // of the time is the most that goes into following
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed, err := r.Store.Watch(ctx)
	if err != nil {
		return err
	}
	files, err := fsnotify.NewWatcher()
	if err == nil {
		defer func() { _ = files.Close() }()
		err = files.Add(r.Dir.Feature(r.Feature))
	}
	if err != nil {
		return fmt.Errorf("watch the plan: %w", err)
	}
	for {
		last, began := ctx.Err() != nil, time.Now()
		s, err := r.Status()
		if err != nil {
			return err
		}
		if err := fn(s); err != nil || last {
			return err
		}
		select {
		case <-time.After(max(gap, share*time.Since(began))):
		case <-ctx.Done():
		}
		r.awaitChange(ctx, s.Run.Status.Live(), changed, files)
	}
}

func (r *Reader) awaitChange(ctx context.Context, live bool, changed <-chan struct{}, files *fsnotify.Watcher) {
	// A run that is killed says nothing, so its lock is looked at.
	var pulse <-chan time.Time
	if live {
		pulse = time.Tick(time.Second)
	}
	for {
		select {
		case <-pulse:
			if r.Store.Live(r.Feature) {
				continue
			}
		case e := <-files.Events:
			if e.Name != r.Dir.PlanPath(r.Feature) {
				continue
			}
		case <-files.Errors:
		case <-changed:
		case <-ctx.Done():
		}
		return
	}
}

// KeepStatusFile keeps the status's JSON in a file, replacing it atomically, until ctx ends. It then writes it
// once more.
func (r *Reader) KeepStatusFile(ctx context.Context, path string) error {
	return r.Follow(ctx, 250*time.Millisecond, func(s *Status) error {
		data, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			return err
		}
		return textfile.Write(path, append(data, '\n'), 0o644)
	})
}
