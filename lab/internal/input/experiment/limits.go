package experiment

// The limits on an experiment, far above real use; package script has those on
// its SQL. docs/experiments.md states them all.
const (
	mostTOMLBytes = 8 << 20
	// mostValues counts a TOML file's keys and the items of its lists.
	mostValues   = 30_000
	mostVariants = 1000
	// mostKeys is for one table, such as [params]. The library's check for
	// repeated keys is quadratic in them.
	mostKeys = 1000
	// mostPoints and mostResults keep a slip in --set from asking for more
	// connections than a server can have.
	mostPoints  = 200
	mostResults = 10_000
	// mostClients is what select(2) allows pgbench, where it has nothing better.
	mostClients = 1000
	// mostExecutions bounds a sample's requests, which are all encoded beforehand.
	mostExecutions = 10_000_000
)
