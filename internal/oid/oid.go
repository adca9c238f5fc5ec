// Package oid names git objects, for packages that must not depend on running git.
package oid

// ID is the full hexadecimal name of a commit, tree or blob. The zero value names nothing.
type ID string

// Short abbreviates the id for people.
func (id ID) Short() string { return string(id[:min(len(id), 8)]) }
