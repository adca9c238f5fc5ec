package store

import (
	"context"
	"fmt"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watchers are woken by every change. Other processes are heard through a file that each change writes to once it
// has committed; the database's own files will not do, as they change before the commit can be read.
type watchers struct {
	mu       sync.Mutex
	channels map[chan struct{}]bool
	files    *fsnotify.Watcher
}

// Watch gives a channel that is signalled after each change to the store, by any process, until ctx ends.
// Signals merge, so read everything new after each.
func (s *Store) Watch(ctx context.Context) (<-chan struct{}, error) {
	w := &s.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files == nil {
		files, err := fsnotify.NewWatcher()
		if err != nil {
			return nil, fmt.Errorf("watch the store: %w", err)
		}
		if err := files.Add(s.bell.Name()); err != nil {
			_ = files.Close()
			return nil, fmt.Errorf("watch the store: %w", err)
		}
		w.files, w.channels = files, map[chan struct{}]bool{}
		go w.relay(files)
	}
	changed := make(chan struct{}, 1)
	w.channels[changed] = true
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.channels, changed)
	})
	return changed, nil
}

func (w *watchers) relay(files *fsnotify.Watcher) {
	for open := true; open; w.wake() {
		select {
		case _, open = <-files.Events:
		case _, open = <-files.Errors: // an overflow still means that something changed
		}
	}
}

func (w *watchers) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.channels {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

func (w *watchers) close() error {
	w.mu.Lock()
	files := w.files
	w.mu.Unlock()
	if files == nil {
		return nil
	}
	return files.Close()
}

func (s *Store) ring() {
	if _, err := s.bell.WriteAt([]byte{'.'}, 0); err != nil {
		s.watchers.wake()
	}
}
