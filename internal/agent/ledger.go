package agent

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"naxos/internal/money"
)

// Usage is one request to the model, as a program's own record of a conversation has it.
type Usage struct {
	ID     string
	At     time.Time
	Model  string
	Tokens money.Tokens
}

// Ledger meters a program whose events give usage only when it ends, by following the file in which it records
// the conversation.
type Ledger struct {
	turn   *Turn
	prices money.Prices
	since  time.Time
	closed chan struct{}
	ticker sync.WaitGroup

	mu      sync.Mutex
	pattern string
	file    *os.File
	lines   Lines
	seen    map[string]bool
	cost    money.USD
	tokens  money.Tokens
}

// NewLedger counts the requests made from now on. read gives the zero Usage for a line about something else.
// The caller must call Close.
func (t *Turn) NewLedger(prices money.Prices, read func(line []byte) Usage) *Ledger {
	l := &Ledger{turn: t, prices: prices, since: time.Now().Truncate(time.Millisecond), closed: make(chan struct{}), seen: map[string]bool{}}
	l.lines.Each = func(line []byte) {
		if usage := read(line); usage.Tokens != (money.Tokens{}) && !usage.At.Before(l.since) && !l.seen[usage.ID] {
			l.seen[usage.ID] = usage.ID != ""
			l.cost += prices.Of(usage.Model).Cost(usage.Tokens)
			l.tokens = l.tokens.Plus(usage.Tokens)
		}
	}
	// Some requests, such as those that wait on a slow command, bring no event to prompt a look.
	l.ticker.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				l.Meter()
			case <-l.closed:
				return
			}
		}
	})
	return l
}

// Follow names the file by a pattern. It need not exist yet.
func (l *Ledger) Follow(pattern string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pattern = pattern
}

// Meter reads what has been added, and stops the agent if that reaches the budget.
func (l *Ledger) Meter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	l.turn.Meter(l.cost, l.tokens)
}

func (l *Ledger) catchUp() {
	if l.file == nil {
		paths, _ := filepath.Glob(l.pattern)
		if len(paths) == 0 {
			return
		}
		if l.file = openRegular(paths[0]); l.file == nil {
			return
		}
	}
	_, _ = io.Copy(&l.lines, l.file) // what cannot be read is made up for in Close
}

// openRegular gives nil for anything that reading could wait on, since the agent can write where the file is.
func openRegular(path string) *os.File {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, _ := os.Open(path)
	return file
}

// Close records the call's cost and gives its tokens. reported is what the program said that the call used;
// whatever the file lacks of that is priced as the model's.
func (l *Ledger) Close(model string, reported money.Tokens) money.Tokens {
	close(l.closed)
	l.ticker.Wait()
	l.catchUp()
	if l.file != nil {
		_ = l.file.Close()
	}
	missing := reported.Since(l.tokens)
	l.turn.Spent(l.cost+l.prices.Of(model).Cost(missing), l.tokens.Plus(missing))
	return l.tokens.Plus(missing)
}
