package source

// The limits on one side, well above real use. tree.MaxFileSize is the one on a file.
const (
	maxSideSize   = 256 << 20 // bytes read
	maxStatements = 200_000
	maxQueries    = 20_000 // statements under queries:, and again under fixtures:
	maxDashboards = 2_000
	maxNesting    = 500      // of brackets in SQL, and of elements in the server's configuration
	maxExpansion  = 16 << 20 // bytes that variables add
	maxSettings   = 200      // set by one file, or for the whole server
	maxElements   = 200_000  // in one file of the server's configuration
)
