package record

import (
	"slices"
	"strings"
	"time"
)

// Run is one comparison, as saved in run.json.
type Run struct {
	Format     int    `json:"format"`
	Experiment string `json:"experiment"`
	Unit       string `json:"unit"` // singular, such as "row"
	Complete   bool   `json:"complete"`
	// Error says why a run is not complete.
	Error string `json:"error,omitempty"`

	Title string `json:"title,omitempty"`
	// Notes is the experiment's own paragraph on what to look for.
	Notes string `json:"notes,omitempty"`
	// PublishedBy is the source of the results' published figures.
	PublishedBy string `json:"published_by,omitempty"`
	// Focus is the variant that the report explains in most detail. When it
	// is empty or did not run, reports choose the largest gap.
	Focus string `json:"focus,omitempty"`
	// Swept lists the parameters that took several values.
	Swept []string `json:"swept,omitempty"`
	// Sizes lists those of Swept that are taken for amounts of work: numbers that change no setting, and
	// are not the clients.
	Sizes []string `json:"sizes,omitempty"`
	// ShowCounts lists the counts that the experiment is about. Reports put
	// them first, and show them even when they are zero.
	ShowCounts []Count `json:"show_counts,omitempty"`
	// CountsAsked is set by --counts. Even a short report then has them.
	CountsAsked bool `json:"counts_asked,omitempty"`
	// NotChosen names the experiment's variants that were left out, by default or by --variant.
	NotChosen []string `json:"not_chosen,omitempty"`
	// Survey says that the variants are unrelated jobs. Across builds, all were screened, and
	// only those that were then timed afresh can be slower or faster.
	Survey bool `json:"survey,omitempty"`
	// Set is nil unless the run was one of several, or of a shard.
	Set *Set `json:"set,omitempty"`
	// Bisection is nil unless the run is the last of one.
	Bisection *Bisection `json:"bisection,omitempty"`

	Splab   string    `json:"splab"` // version that measured it
	Started time.Time `json:"started"`
	// Command repeats the run. It is quoted for a POSIX shell and holds no password.
	Command string `json:"command,omitempty"`
	// Script is the file in the run's directory that repeats it with psql alone, if there is one.
	// ScriptNeeds names what must be installed for it.
	Script      string   `json:"script,omitempty"`
	ScriptNeeds []string `json:"script_needs,omitempty"`
	// ScriptFiles names the dumps and data files that it loads. It is nil in runs whose script holds those.
	ScriptFiles []string `json:"script_files,omitzero"`
	// ScriptValues names the variables and settings whose values it holds, and that may have come from those.
	ScriptValues []string `json:"script_values,omitempty"`
	// Setup is the beginning of what all variants share, at the first point of a sweep.
	Setup   string   `json:"setup,omitempty"`
	Seed    int64    `json:"seed"`
	Machine Machine  `json:"machine"`
	Servers []Server `json:"servers"` // the first is the baseline
	Timing  Timing   `json:"timing"`

	Results []Result  `json:"results"`
	Skipped []Skipped `json:"skipped"`
	// Growth has an entry for each of the Sizes, and each series of results along that size.
	Growth []Growth `json:"growth,omitempty"`
	Doubts

	// places has the index of each of the Results, as of the last call of IndexResults.
	places map[string]int
}

// LongestExcerpt is the number of bytes of a script after which a run keeps no further statement of it.
const LongestExcerpt = 4 << 10

// Script is the text of a run's repeat.sql, with the values of the Run's fields that describe it.
type Script struct {
	Text                 string
	Needs, Files, Values []string
}

// The errors of a run that did not fail, and is still not complete.
const (
	Interrupted    = "interrupted"
	StillStarting  = "splab was killed, or is still starting"
	StillMeasuring = "splab was killed, or is still measuring"
)

// ScriptFile is a Run's Script.
const ScriptFile = "repeat.sql"

// Set is the experiments that one command ran. Each of its runs names them all, so that
// a summary can tell when one is missing.
type Set struct {
	// Name is this run's among the Experiments of its shard, and that of its directory.
	Name        string   `json:"name"`
	Experiments []string `json:"experiments"`
	// All has those of every shard, sorted. It tells the shards of one command from another's.
	All []string `json:"all"`
	// Shard and Shards are the K and N of --shard, or zero.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards,omitempty"`
}

// MostShards is beyond any matrix of CI jobs.
const MostShards = 1000

// Timing describes the timing pass.
type Timing struct {
	Seconds float64 `json:"seconds"` // spent, warm-up included
	Blocks  int     `json:"blocks"`
	Rounds  int     `json:"rounds"` // over all blocks
	Cache   Cache   `json:"cache"`
	// StoppedBy is empty when the pass was cut short.
	StoppedBy Stop `json:"stopped_by,omitempty"`
}

// Cache is the state of the caches at each sample.
type Cache string

// The states.
const (
	Warm Cache = "warm"
	Cold Cache = "cold"
)

// Stop is a reason for the timing pass to end.
type Stop string

// The reasons.
const (
	ByBudget    Stop = "budget"
	ByPrecision Stop = "precision"
	BySettling  Stop = "settled"
)

// Skipped is a variant that a server could not run.
type Skipped struct {
	Variant string `json:"variant"`
	Server  string `json:"server,omitempty"`
	Reason  string `json:"reason"` // includes the fix
	// Cause is empty in runs that were saved before it was kept.
	Cause SkipCause `json:"cause,omitempty"`
	// Named is set when --variant or --baseline asked for the variant by name.
	Named bool `json:"named,omitempty"`
	// StandIn is what took its place, if it was to be a baseline: a result's name
	// without the parameters.
	StandIn string `json:"stand_in,omitempty"`
}

// SkipCause sorts the reasons for skipping a variant.
type SkipCause string

// The causes.
const (
	// NotInstalled is a language or another extension that the server lacks.
	NotInstalled SkipCause = "not_installed"
	// Unsupported is a server that is too old, or one that splab did not start.
	Unsupported SkipCause = "unsupported"
	// BuildFailed is spi_test, when it could not be built or loaded.
	BuildFailed SkipCause = "build_failed"
	// CreateFailed is an extension that is installed but cannot be created.
	CreateFailed SkipCause = "create_failed"
)

// Machine is where splab ran. What could not be read is left empty.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	Virtual     bool   `json:"virtual,omitempty"`
	Governor    string `json:"governor,omitempty"`
}

// Server describes one PostgreSQL under test. Build facts that a server does
// not reveal are left empty.
type Server struct {
	Name       string     `json:"name"` // as in Result.Server
	Spec       string     `json:"spec"` // as given to --pg, less any password
	Kind       ServerKind `json:"kind"`
	Version    string     `json:"version"`
	VersionNum int        `json:"version_num"`
	Compiler   string     `json:"compiler,omitempty"`
	CFlags     string     `json:"cflags,omitempty"`
	Configure  string     `json:"configure,omitempty"`
	Assertions bool       `json:"assertions"`
	Checksums  bool       `json:"checksums"`
	// Locale is that of the databases, if the set-up gave one.
	Locale string `json:"locale,omitempty"`
	// CachedSince is when an earlier run loaded the shared set-up's data, if that came from the cache.
	CachedSince time.Time `json:"cached_since,omitzero"`
	// Settings holds those that differ from the server's built-in defaults.
	Settings map[string]string `json:"settings"`

	// Commit is the one that a source build began from, and Patches are the files
	// applied to it. Modified says that the working tree differed from Commit.
	Commit   string   `json:"commit,omitempty"`
	Modified bool     `json:"modified,omitempty"`
	Patches  []string `json:"patches,omitempty"`
	// BuildID identifies the postgres program: its GNU build id, or else "sha256:" and a digest.
	BuildID string `json:"build_id,omitempty"`
	// SourceDigest identifies the files that a source build was made from, on any machine.
	SourceDigest string `json:"source_digest,omitempty"`
	// ModulesDigest identifies what any other server of splab's can load besides its program.
	ModulesDigest string `json:"modules_digest,omitempty"`
	// Layouts is how many link layouts of a source build were run in turn. 1 is the build as linked.
	Layouts int `json:"layouts,omitempty"`
	// FileSystem is the type of the one that the cluster was on, such as "ext4".
	FileSystem string `json:"filesystem,omitempty"`
	// Extensions are those that --extension put into it.
	Extensions []Extension `json:"extensions,omitempty"`
}

// HasLayouts reports whether any of its code was run in several link layouts.
func (s Server) HasLayouts() bool {
	return s.Layouts > 1 || slices.ContainsFunc(s.Extensions, func(e Extension) bool { return e.Layouts > 1 })
}

// ServerKind is where a server comes from.
type ServerKind string

// The kinds of server.
const (
	Local  ServerKind = "local"
	Conda  ServerKind = "conda"
	Docker ServerKind = "docker"
	Source ServerKind = "src"
	// URL is a running server, which splab did not start.
	URL ServerKind = "url"
)

// Major is the major version.
func (s Server) Major() int { return s.VersionNum / 10000 }

// InDevelopment reports whether the server is from the middle of a development
// cycle, for which there are no packages to recommend.
func (s Server) InDevelopment() bool { return strings.Contains(s.Version, "devel") }

// IndexResults spares Result a search, for as long as the results keep their places.
func (r *Run) IndexResults() {
	r.places = make(map[string]int, len(r.Results))
	for i, result := range slices.Backward(r.Results) {
		r.places[result.Name] = i
	}
}

// Result returns the result of that name, or nil.
func (r *Run) Result(name string) *Result {
	if name == "" { // as a baseline's Baseline is
		return nil
	}
	if i, known := r.places[name]; known && i < len(r.Results) && r.Results[i].Name == name {
		return &r.Results[i]
	}
	for i := range r.Results {
		if r.Results[i].Name == name {
			return &r.Results[i]
		}
	}
	return nil
}
