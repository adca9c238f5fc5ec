package check

import (
	"container/list"

	"naxos/internal/oid"
	"naxos/internal/step"
)

// cache holds a run's results by tree, and forgets the trees least lately asked about once they fill its room.
// It is not kept between runs: a result also depends on the machine, which the user may mend or break meanwhile.
type cache struct {
	trees map[place]*list.Element
	order list.List // of *tree, the latest first
	bytes int
}

type place struct {
	tree    oid.ID
	workdir string
}

// tree holds the results for one place. Only the holder of turn may use them.
type tree struct {
	place   place
	turn    chan struct{}
	results map[commandKey]Result
	setup   *Result // set if setup failed
	bytes   int
}

type commandKey struct {
	name step.Name
	line string
}

func key(c step.Command) commandKey { return commandKey{c.Name, c.Line} }

func (t *tree) get(commands []step.Command) []Result {
	if t.setup != nil {
		return []Result{*t.setup}
	}
	results := make([]Result, len(commands))
	for i, command := range commands {
		results[i] = t.results[key(command)]
	}
	return results
}

func (c *cache) get(at place) *tree {
	if element, ok := c.trees[at]; ok {
		c.order.MoveToFront(element)
		return element.Value.(*tree)
	}
	if c.trees == nil {
		c.trees = map[place]*list.Element{}
	}
	t := &tree{place: at, turn: make(chan struct{}, 1), results: map[commandKey]Result{}}
	c.trees[at] = c.order.PushFront(t)
	return t
}

// weigh counts a new result against the cache's room.
func (c *cache) weigh(t *tree, r Result) {
	const room, perResult, perTest, fewest = 32 << 20, 2 << 10, 256, 16
	if _, held := c.trees[t.place]; !held {
		return
	}
	size := perResult + len(r.Output)
	if r.Report != nil {
		size += perTest * len(r.Report.Tests)
	}
	t.bytes += size
	for c.bytes += size; c.bytes > room && c.order.Len() > fewest; {
		oldest := c.order.Remove(c.order.Back()).(*tree)
		delete(c.trees, oldest.place)
		c.bytes -= oldest.bytes
	}
}
