// Package store keeps everything that naxos knows about a repository's runs, in SQLite under its git directory.
// A change and the event that tells of it commit together. Any process may read and write; what the events
// mean for a run is left to engine.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open store. It is safe for concurrent use.
type Store struct {
	dir        string
	db         *sql.DB
	statements sync.Map   // query to *sql.Stmt
	writing    sync.Mutex // SQLite makes a second writer sleep and try again; a mutex wakes it at once
	bell       *os.File
	watchers   watchers
}

// Dir is where the store of the repository with this git directory lives.
func Dir(gitDir string) string { return filepath.Join(gitDir, "naxos") }

// Open opens the store in dir, making or upgrading it if need be.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the store: %w", err)
	}
	bell, err := os.OpenFile(filepath.Join(dir, "changed"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	file := url.URL{Scheme: "file", Path: filepath.Join(dir, "store.db")}
	db, err := sql.Open("sqlite", file.String()+"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(full)")
	if err != nil {
		return nil, errors.Join(err, bell.Close())
	}
	const connections = 4
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := &Store{dir: dir, db: db, bell: bell}
	if err := s.migrate(); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// migrate brings the schema up to date. SQLite's user_version repeats goose's count, so that the usual start
// costs one query.
func (s *Store) migrate() error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	known, err := fs.ReadDir(files, ".")
	if err != nil {
		return err
	}
	var version int
	if err := s.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil || version == len(known) {
		return err
	}
	if version > len(known) {
		return fmt.Errorf("it has format %d and this naxos knows %d: upgrade naxos", version, len(known))
	}
	lock := flock.New(filepath.Join(s.dir, "migrate.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if _, err := s.db.Exec("PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	if _, err := provider.Up(context.Background()); err != nil {
		return err
	}
	_, err = s.db.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(known)))
	return err
}

// Close closes the store.
func (s *Store) Close() error { return errors.Join(s.watchers.close(), s.db.Close(), s.bell.Close()) }

// Path gives the place of a file that lives beside the database, such as an event's Log.
func (s *Store) Path(name string) string { return filepath.Join(s.dir, name) }

// Tx is a change under way. After its first error it does nothing, and Update reports that error.
type Tx struct {
	store *Store
	tx    *sql.Tx
	err   error
}

// Update makes the changes of fn all at once or not at all, and then wakes whoever watches the store.
// Inside fn, read through tx only.
func (s *Store) Update(fn func(tx *Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	begun, err := s.db.Begin()
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{store: s, tx: begun}
	if err := fn(tx); err != nil && tx.err == nil {
		return err
	}
	if tx.err == nil {
		tx.err = begun.Commit()
	}
	if tx.err != nil {
		return s.explain(tx.err)
	}
	s.ring()
	return nil
}

func (t *Tx) exec(query string, args ...any) {
	if t.err != nil {
		return
	}
	var stmt *sql.Stmt
	if stmt, t.err = t.prepare(query); t.err == nil {
		_, t.err = stmt.Exec(args...)
	}
}

func (t *Tx) encode(v any) []byte {
	data, err := json.Marshal(v)
	t.err = errors.Join(t.err, err)
	return data
}

// source is what can be read from: the store, or a change under way.
type source interface {
	prepare(query string) (*sql.Stmt, error)
	explain(err error) error
}

func (s *Store) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := s.statements.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.db.Prepare(query)
	if err == nil {
		s.statements.Store(query, stmt)
	}
	return stmt, err
}

func (t *Tx) prepare(query string) (*sql.Stmt, error) {
	stmt, err := t.store.prepare(query)
	if err != nil {
		return nil, err
	}
	return t.tx.Stmt(stmt), nil
}

func (t *Tx) explain(err error) error { return t.store.explain(err) }

// collect runs a query and reads each row with scan.
func collect[T any](from source, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	stmt, err := from.prepare(query)
	if err != nil {
		return nil, from.explain(err)
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, from.explain(err)
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, from.explain(err)
		}
		all = append(all, item)
	}
	return all, from.explain(rows.Err())
}

// document reads a row whose only column is JSON.
func document[T any](rows *sql.Rows) (item T, err error) {
	var data sql.RawBytes
	if err := rows.Scan(&data); err != nil {
		return item, err
	}
	return item, json.Unmarshal(data, &item)
}
