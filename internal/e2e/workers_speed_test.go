package e2e

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkFourWorkers lands 16 independent stories, each with its proof, on workers of one slot.
func BenchmarkFourWorkers(b *testing.B) {
	needTemporal(b)
	stories := numbered(16)
	timed := func(b *testing.B, latency int, workers ...string) float64 {
		f := newFleet(b, stories...)
		f.play("implementer", fmt.Sprintf("sleep %d; solve", latency))
		f.hire(1, workers...)
		defer f.dismiss()
		began := time.Now()
		f.Must(0, f.run()...)
		return time.Since(began).Seconds()
	}
	for _, latency := range []int{2, 10} {
		b.Run(fmt.Sprint("agent=", latency, "s"), func(b *testing.B) {
			for b.Loop() {
				one, four := timed(b, latency, "w1"), timed(b, latency, "w1", "w2", "w3", "w4")
				b.ReportMetric(one, "s/one-worker")
				b.ReportMetric(four, "s/four-workers")
				b.ReportMetric(one/four, "speed-up")
			}
		})
	}
}
