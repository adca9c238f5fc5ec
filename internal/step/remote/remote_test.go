package remote

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"naxos/internal/agent"
	"naxos/internal/step"
)

func TestWithoutLogin(t *testing.T) {
	for given, want := range map[string]string{
		"https://me:hush@host:8443/a/b.git": "https://host:8443/a/b.git",
		"https://hush@host/a@b.git?t=hush":  "https://host/a@b.git",
		"https://me:hu@sh@host/a.git":       "https://host/a.git",
		"ssh://git:hush@host/a.git":         "ssh://git@host/a.git",
		"git@host:a/b.git":                  "git@host:a/b.git",
		"file:///srv/a.git":                 "file:///srv/a.git",
	} {
		if got := withoutLogin(given); got != want {
			t.Errorf("%s gives %s", given, got)
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte("text"), int64(1500*time.Millisecond), []byte{0x0a, 0xff})
	f.Fuzz(func(t *testing.T, text []byte, nanoseconds int64, damage []byte) {
		d := time.Duration(nanoseconds)
		m := append(message{}.bytes(21, message{}.bytes(1, text).duration(2, d)).number(3, 7), damage...)
		if !bytes.Equal(m.at(21, 1), text) || m.at(21, 2).asDuration() != d || m.at(3).asNumber() != 7 {
			t.Errorf("%x does not give back %q and %s", m, text, d)
		}
		m.at(1, 1).asDuration()
	})
}

func TestOnlyItsKeyOpensASeal(t *testing.T) {
	sealed := seal(key("one"), "hush")
	if got, err := unseal[string]("one", sealed); got != "hush" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := unseal[string]("other", sealed); err == nil {
		t.Errorf("another key gives %q", got)
	}
}

func testRunner(t *testing.T) *Runner {
	return &Runner{key: "key", Options: Options{Local: &step.Local{Machine: step.Machine{Logs: t.TempDir()}}}}
}

func TestAWorkerWritesOnlyItsStepsLogs(t *testing.T) {
	r := testRunner(t)
	logs := map[string][]byte{"call.log": nil, "call-setup.log": nil, "other.log": nil, "../call.log": nil, "call/../../store.db": nil}
	if err := r.keepLogs(ending{reply: &reply{Logs: logs}}, filepath.Join(r.Local.Logs, "logs", "call")); err != nil {
		t.Fatal(err)
	}
	outside, _ := os.ReadDir(r.Local.Logs)
	inside, _ := os.ReadDir(filepath.Join(r.Local.Logs, "logs"))
	if got := fmt.Sprint(outside, inside); got != "[d logs/] [- call-setup.log - call.log]" {
		t.Errorf("there are %s", got)
	}
}

type activities struct {
	step.Observer
	heard []string
}

func (a *activities) Progress(p agent.Progress) {
	if p.Activity != "" {
		a.heard = append(a.heard, p.Activity)
	}
}

// The server keeps only a try's last heartbeat, and gives it again at each change.
func TestPulsesMayBeMissedOrRepeated(t *testing.T) {
	r, observer := testRunner(t), &activities{}
	transcript, err := os.Create(filepath.Join(t.TempDir(), "call.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer transcript.Close()
	worker, l := &reporter{key: r.key, transcript: transcript.Name()}, r.listen(step.Call{Log: "call.log"}, observer)
	for n, times := range []int{1, 0, 0, 2, 0, 0, 0, 0, 0, 1} {
		_, _ = io.WriteString(transcript, fmt.Sprint(n))
		worker.Progress(agent.Progress{Activity: fmt.Sprint(n)})
		heartbeat := worker.next()
		for range times {
			l.hear(t.Context(), try{}, state{heartbeat: heartbeat})
		}
	}
	if got, _ := os.ReadFile(l.transcript); string(got) != "0123\n[what is left out here comes when the call ends]\n6789" {
		t.Errorf("the transcript is %q", got)
	}
	if got := strings.Join(observer.heard, ""); got != "0123456789" {
		t.Errorf("the activities are %s", got)
	}
}
