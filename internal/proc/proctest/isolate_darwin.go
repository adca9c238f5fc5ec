package proctest

func runIsolated(string) (code int, ok bool) { return 0, false }
