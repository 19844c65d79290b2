// Package dataset runs the variants' set-ups on one server, and makes copies of their data.
//
//	store.go       the server's databases, and their copies
//	stages.go      the tree of steps, by which variants share what their set-ups have in common
//	setup.go       one variant's way through that tree, and the variables that it leaves
//	shared.go      the part of that tree which all variants share, and what identifies it
//	cache.go       keeps that part's data for later runs
//	lease.go       a database that serves a limited number of executions
//	roles.go, locale.go and unvacuumed.go check what the set-ups have made
package dataset

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Store is one server's data.
type Store struct {
	scripts.Sender
	Plan *experiment.Plan
	// AssumesWrites is set after StartOver. No SQL is then taken to only read.
	AssumesWrites bool
	// Locale is that of the first database.
	Locale record.Locale
	// CopyTime is how long the last copy of a database took.
	CopyTime time.Duration
	// FirstOID is that of the first database. The set-up's roles have later ones.
	FirstOID string
	// Diagnostics are those about the data, and about the first executions on it.
	Diagnostics []record.Diagnostic
	// CachedSince is when an earlier run loaded the shared data. It is zero if this run has.
	CachedSince time.Time

	cache *Cache
	// loadsOnce is set if no other server, and no earlier attempt, runs the same set-ups.
	loadsOnce bool
	// runs counts the stages that run each part of a file.
	runs map[filePart]int
	// top is the stage whose children are the empty databases.
	top       Stage
	databases []string
	// failedDrop is the error with which the last lease ended, if any.
	failedDrop error
	// roles describes each one, and rolesSettled says that the first variant's shared set-up,
	// which may change them, is done.
	roles        map[string]string
	rolesSettled bool
}

// Database is one on a server.
type Database struct {
	Name string
	// Executions counts those that it has served since the trials.
	Executions int
	// pages are those that its set-up left in shared buffers.
	pages cluster.Pages
}

// ErrSpoiled says that what seemed only to read has written to data that others need.
var ErrSpoiled = errors.New("the shared data was written to")

// New takes a server that has no data yet, and whether it is the only one of the run.
func New(sender scripts.Sender, plan *experiment.Plan, cache *Cache, isOnlyServer bool) *Store {
	return &Store{Sender: sender, Plan: plan, cache: cache, loadsOnce: isOnlyServer, runs: map[filePart]int{}}
}

// StartOver follows ErrSpoiled. It drops all the data, and gives a store that assumes that any SQL writes.
func (s *Store) StartOver(ctx context.Context) (*Store, error) {
	next := New(s.Sender, s.Plan, s.cache, false)
	next.AssumesWrites = true
	next.FirstOID = s.FirstOID
	return next, s.DropAllBut(ctx)
}

// Copy also gives the new database the other's pages in shared buffers, and those further pages.
func (s *Store) Copy(ctx context.Context, from *Database, further cluster.Pages) (*Database, error) {
	defer func(began time.Time) { s.CopyTime = time.Since(began) }(time.Now())
	name, err := s.Server.CopyDatabase(ctx, from.Name)
	if err != nil {
		return nil, err
	}
	s.databases = append(s.databases, name)
	conn, err := s.Server.Connect(ctx, name)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return &Database{Name: name, pages: from.pages},
		cmp.Or(from.pages.Load(ctx, conn), further.Load(ctx, conn))
}

// Create makes an empty database. A zero locale stands for the server's default.
func (s *Store) Create(ctx context.Context, locale record.Locale) (string, error) {
	name, err := s.Server.CreateDatabase(ctx, locale)
	if err == nil {
		s.databases = append(s.databases, name)
	}
	return name, err
}

// Drop removes one of the store's databases.
func (s *Store) Drop(ctx context.Context, name string) error {
	s.databases = slices.DeleteFunc(s.databases, func(other string) bool { return other == name })
	return s.Server.DropDatabase(ctx, name)
}

// DropAllBut frees the disk and the buffers of what is no longer needed.
func (s *Store) DropAllBut(ctx context.Context, needed ...string) error {
	for _, name := range slices.Clone(s.databases) {
		if slices.Contains(needed, name) {
			continue
		}
		if err := s.Drop(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// On runs work on a connection of its own.
func On[T any](
	ctx context.Context, s *Store, database string, work func(*wire.Conn) (T, error),
) (none T, _ error) {
	conn, err := s.Server.Connect(ctx, database)
	if err != nil {
		return none, err
	}
	defer conn.Close()
	return work(conn)
}

// Select is wire.Select, on a connection of its own.
func Select[Row any](ctx context.Context, s *Store, database, query string) ([]Row, error) {
	return On(ctx, s, database, func(conn *wire.Conn) ([]Row, error) {
		return wire.Select[Row](ctx, conn, query)
	})
}

// Value is wire.Conn.Value, on a connection of its own.
func (s *Store) Value(ctx context.Context, database, query string) (string, error) {
	return On(ctx, s, database, func(conn *wire.Conn) (string, error) { return conn.Value(ctx, query) })
}

// Exec is wire.Conn.Exec, on a connection of its own.
func (s *Store) Exec(ctx context.Context, database, sql string) error {
	_, err := On(ctx, s, database, func(conn *wire.Conn) (struct{}, error) {
		return struct{}{}, conn.Exec(ctx, sql)
	})
	return err
}

// mustNotWrite runs work, and returns ErrSpoiled if a transaction wrote meanwhile. It keeps no connection
// open, as work may copy the database.
func (s *Store) mustNotWrite(ctx context.Context, database string, work func() error) error {
	read := func(observer *wire.Conn) (effects.Writes, error) { return effects.ReadWrites(ctx, observer) }
	before, err := On(ctx, s, database, read)
	if err == nil {
		err = work()
	}
	if err != nil {
		return err
	}
	after, err := On(ctx, s, database, read)
	if err == nil && after.Since(before).Transactions > 0 {
		return ErrSpoiled
	}
	return err
}
