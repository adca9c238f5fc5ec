package store

// Fact names a small value of type T that outlives a run.
type Fact[T any] struct{ Scope, Key string }

// Get gives the fact's value, and whether it has one.
func (f Fact[T]) Get(s *Store) (value T, ok bool, err error) {
	found, err := collect(s, document[T], "SELECT value FROM facts WHERE scope = ? AND key = ?", f.Scope, f.Key)
	if len(found) == 0 {
		return value, false, err
	}
	return found[0], true, nil
}

// Put sets the fact's value.
func (f Fact[T]) Put(tx *Tx, value T) {
	tx.exec("INSERT INTO facts (scope, key, value) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
		f.Scope, f.Key, tx.encode(value))
}

// Set is Put in a change of its own.
func (f Fact[T]) Set(s *Store, value T) error {
	return s.Update(func(tx *Tx) error {
		f.Put(tx, value)
		return nil
	})
}

// Forget drops every fact in a scope.
func (t *Tx) Forget(scope string) { t.exec("DELETE FROM facts WHERE scope = ?", scope) }
