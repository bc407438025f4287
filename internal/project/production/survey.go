// Package production holds what no sandbox knows: the sizes of a real server's tables, and how they are used.
// chgate survey writes these facts to a file, and a check reads that file with no access to the server.
package production

import (
	"time"

	"chgate/internal/sql/ddl"
)

// DefaultDropLimit is ClickHouse's default for max_table_size_to_drop and max_partition_size_to_drop.
const DefaultDropLimit = 50_000_000_000

// MinDays is the shortest span of the query log in which no use is taken for none. Many jobs run once a week.
const MinDays = 7

// Count is a figure that a survey may lack. Its zero value is unknown, which is never taken for none.
type Count struct {
	N     uint64
	Known bool
}

// Counted is a known figure.
func Counted(n uint64) Count { return Count{N: n, Known: true} }

// None reports whether the figure is known to be zero.
func (c Count) None() bool { return c.Known && c.N == 0 }

// Survey is a production.yml. The methods of a nil Survey know nothing.
type Survey struct {
	Taken  time.Time // the day, in UTC; zero if the file does not say
	Server string    // the server's version
	Shards int       // 0 if unknown
	Days   int       // how far back the counts of reads and inserts reach; 0 if unknown
	// TableDropLimit and PartitionDropLimit are the server's own limits in bytes. A known 0 is no limit.
	TableDropLimit, PartitionDropLimit Count
	// Missing says in sentences what the survey could not read.
	Missing []string
	// Tables is keyed by "database.name". Views and dictionaries are in it too, for their reads.
	Tables map[string]Table
}

// Table is one table, over all shards, with one replica of each counted.
type Table struct {
	Rows, Bytes, Partitions Count
	// NodeBytes is the size on the node that holds most, where that is less than Bytes.
	NodeBytes Count
	// Inserts and Reads count the queries of clients. Users sent them.
	Inserts, Reads Count
	Users          []string
	Columns        map[string]Column
}

// Column is one column of a table. Users are those who read it.
type Column struct {
	Bytes, Reads Count
	Users        []string
}

// isShort reports whether the counts are known to cover less than MinDays.
func (s *Survey) isShort() bool { return s.Days > 0 && s.Days < MinDays }

// forgetZeroUses makes each count of no reads or no inserts unknown.
func (s *Survey) forgetZeroUses() {
	forget := func(count *Count) { count.Known = count.N > 0 }
	for name, table := range s.Tables {
		forget(&table.Reads)
		forget(&table.Inserts)
		for columnName, column := range table.Columns {
			forget(&column.Reads)
			table.Columns[columnName] = column
		}
		s.Tables[name] = table
	}
}

// Table returns what is known of a table, which may be nothing.
func (s *Survey) Table(name ddl.Name) Table {
	if s == nil {
		return Table{}
	}
	return s.Tables[name.String()]
}

// NeverInserted reports whether the survey shows that no client inserts into a table.
func (s *Survey) NeverInserted(name ddl.Name) bool { return s.Table(name).Inserts.None() }

// ShardCount is the number of shards, or 0 if that is unknown.
func (s *Survey) ShardCount() int {
	if s == nil {
		return 0
	}
	return s.Shards
}

// NodeBytes is a table's size on the node that holds most of it. Where the survey
// gives only the total, the shards are taken to be of one size.
func (s *Survey) NodeBytes(name ddl.Name) uint64 {
	table := s.Table(name)
	if table.NodeBytes.Known {
		return table.NodeBytes.N
	}
	return table.Bytes.N / uint64(max(s.ShardCount(), 1))
}
