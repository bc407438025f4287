package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

const (
	lockPrefix = "_chgate_lock_"
	// lockComment has the state, the lease in seconds and a count of renewals.
	lockComment          = "chgate:lock %s lease %d renewal %d"
	wanted, held         = "wanted", "held"
	renewalsPerLease     = 5
	timeToTidyAfterAStop = 10 * time.Second
)

// lock keeps other runs of apply out of the databases that a plan changes.
//
// In each, a run creates an empty table with a name of its own, and holds the lock once it sees no other such table.
// It renews the table's comment as long as it lives. Another run drops a table whose lease has run out, and from then
// on the renewal fails. A run renews before each statement, so one that has lost the lock sends no more.
type lock struct {
	server *Server
	table  string
	lease  time.Duration
	say    func(string)

	mu       sync.Mutex
	states   map[string]string // by database
	clusters map[string]string // by database; empty where the lock is on one node, or replicates by itself
	renewals int
	stop     func()
}

func newLock(ctx context.Context, server *Server, lease time.Duration, say func(string)) *lock {
	l := &lock{
		server: server, table: lockPrefix + randomName(), lease: lease, say: say,
		states: map[string]string{}, clusters: map[string]string{},
	}
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(ctx, lease/renewalsPerLease) == nil {
			// The renewal before the next statement reports a failure that lasts.
			_ = l.renew(ctx)
		}
	})
	l.stop = func() { cancel(); renewing.Wait() }
	return l
}

func randomName() string { return strings.ToLower(rand.Text()[:12]) }

func (l *lock) name(database, table string) string {
	return onCluster(ddl.Name{Database: database, Object: table}, l.clusters[database])
}

func (l *lock) comment(state string) string {
	l.renewals++
	return lex.Quote(fmt.Sprintf(lockComment, state, int(l.lease.Seconds()), l.renewals))
}

// take locks a database, on a cluster or else on one node. The error is a Refused if a live run has it.
func (l *lock) take(ctx context.Context, database, cluster string) error {
	l.mu.Lock()
	_, taken := l.states[database]
	var err error
	if !taken {
		l.states[database], l.clusters[database] = wanted, cluster
		err = l.server.conn.Exec(ctx, "CREATE TABLE "+l.name(database, l.table)+
			" (x UInt8) ENGINE = Null COMMENT "+l.comment(wanted))
	}
	l.mu.Unlock()
	if err != nil {
		return l.server.failure("take the lock in "+database, err)
	} else if taken {
		return nil
	}
	if err := l.awaitOthers(ctx, database); err != nil {
		return err
	}
	l.mu.Lock()
	l.states[database] = held
	l.mu.Unlock()
	return nil
}

// awaitOthers watches each other lock until it is renewed, which shows that its run lives, or until it expires.
func (l *lock) awaitOthers(ctx context.Context, database string) error {
	firstSeen := map[string]string{}
	for {
		others, err := queryRows[[]string](ctx, l.server, fmt.Sprintf(
			"SELECT [name, comment, toString(greatest(now() - metadata_modification_time, 0))] "+
				"FROM system.tables WHERE database = %s AND startsWith(name, '%s') AND name != '%s'",
			lex.Quote(database), lockPrefix, l.table))
		if err != nil {
			return l.server.failure("take the lock in "+database, err)
		} else if len(others) == 0 {
			return nil
		}
		for _, other := range others {
			table, comment, age := other[0], other[1], number(other[2])
			state, lease, renewal := held, uint64(l.lease.Seconds()), 0
			// A comment that cannot be read leaves these defaults.
			_, _ = fmt.Sscanf(comment, lockComment, &state, &lease, &renewal)
			first, seen := firstSeen[table]
			// Of two runs that both want the lock, the one with the smaller name gets it.
			ahead := state == held || table < l.table
			switch {
			case age > lease:
				l.say(fmt.Sprintf("taking over the lock in %s from an apply that has stopped", database))
				if err := l.server.conn.Exec(ctx, "DROP TABLE IF EXISTS "+l.name(database, table)); err != nil {
					return l.server.failure("take the lock in "+database, err)
				}
			case !seen:
				firstSeen[table] = comment
				l.say(fmt.Sprintf("another apply has the lock in %s; waiting up to %d seconds to see if it still runs",
					database, lease+1-age))
			case comment != first && ahead:
				return Refused(fmt.Sprintf("another apply is running, and has the lock %s.%s; "+
					"run this one again when it has finished", database, table))
			}
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// renew starts each lease again, and fails if another run has taken one over.
func (l *lock) renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for database, state := range l.states {
		err := l.server.conn.Exec(ctx, "ALTER TABLE "+l.name(database, l.table)+" MODIFY COMMENT "+l.comment(state))
		if codeOf(err) == refusal.UnknownTable {
			return fmt.Errorf("this apply has lost the lock in %s, most likely to another that took it for dead", database)
		} else if err != nil {
			return l.server.failure("renew the lock in "+database, err)
		}
	}
	return nil
}

// giveBack gives one database's lock back.
func (l *lock) giveBack(ctx context.Context, database string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.states, database)
	if err := l.server.conn.Exec(ctx, "DROP TABLE IF EXISTS "+l.name(database, l.table)); err != nil {
		return l.server.failure("give back the lock in "+database, err)
	}
	return nil
}

// release gives every lock back.
func (l *lock) release(ctx context.Context) error {
	l.stop()
	var errs []error
	for _, database := range slices.Sorted(maps.Keys(l.states)) {
		errs = append(errs, l.giveBack(ctx, database))
	}
	return errors.Join(errs...)
}
