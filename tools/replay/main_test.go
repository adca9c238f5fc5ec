package main

import (
	"reflect"
	"testing"
)

func TestSplitKeepsEachPackageWithBothCodeAndTests(t *testing.T) {
	got := split("\x00abc\n\nREADME.md\na/a.go\na/a_test.go\na/testdata/x\na/b/b.go\nc/c_test.go\n\x00def\n\na/a.go\n")
	want := []change{{"abc", "a", []string{"a/a.go", "a/a_test.go", "a/testdata/x"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, not %v", got, want)
	}
}
