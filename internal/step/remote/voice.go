package remote

import (
	"fmt"
	"sync"
	"time"
)

// voice tells the user of trouble, which every step in flight is apt to meet at once, and again on each retry.
type voice struct {
	tell func(string)

	mu   sync.Mutex
	told map[string]time.Time
}

// warn says nothing if it has lately spoken on the topic.
func (v *voice) warn(topic, format string, args ...any) {
	const quiet = 5 * time.Minute
	v.mu.Lock()
	defer v.mu.Unlock()
	if last, ok := v.told[topic]; ok && time.Since(last) < quiet {
		return
	}
	if v.told == nil {
		v.told = map[string]time.Time{}
	}
	v.told[topic] = time.Now()
	v.tell(fmt.Sprintf(format, args...))
}
