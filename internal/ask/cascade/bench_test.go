package cascade_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"naxos/internal/ask"
	"naxos/internal/ask/asktest"
	"naxos/internal/policy"
)

// BenchmarkAnswerLatency times an answer from the press until a watcher of the store has read it.
func BenchmarkAnswerLatency(b *testing.B) {
	for name, open := range services {
		b.Run(name, func(b *testing.B) {
			service := open(b)
			r := newRig(b, service).start()
			var took []time.Duration
			for b.Loop() {
				text := ask.NewID()
				id := r.ask(summary(text))
				r.phase(id, ask.Waiting)
				m, began := service.Await(text), time.Now()
				service.Press(m, "Approve", asktest.Owner)
				r.phase(id, ask.Answered)
				took = append(took, time.Since(began))
				r.until(id, ask.Question.Settled)
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

// BenchmarkMemory gives the live heap and goroutines after 1,000 questions and after 10,000.
func BenchmarkMemory(b *testing.B) {
	for b.Loop() {
		bot := asktest.NewTelegram(b, asktest.TelegramOwner)
		r := newRig(b, bot).start()
		for n := 1; n <= 10_000; n++ {
			id := r.ask(summary(ask.NewID()))
			bot.Press(bot.Await(r.phase(id, ask.Waiting).Summary), "Approve", asktest.Owner)
			r.answered(id, policy.Approve, "")
			r.until(id, ask.Question.Settled)
			bot.Clear()
			if at, ok := map[int]string{1_000: "@1k", 10_000: "@10k"}[n]; ok {
				var heap runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&heap)
				b.ReportMetric(float64(heap.HeapAlloc)/1024, "KiB"+at)
				b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines"+at)
			}
		}
	}
}
