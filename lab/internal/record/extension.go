package record

// Extension is one of the user's, as it was built for a server.
type Extension struct {
	Name string `json:"name"`
	Spec string `json:"spec"` // as given to --extension, less its NAME=
	// Commit and Modified are as for a server's source.
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	// SourceDigest identifies its files on any machine, less hidden ones and those that git ignores.
	SourceDigest string `json:"source_digest,omitempty"`
	// BuildID is a digest of the files that it installs.
	BuildID string `json:"build_id"`
	// CFlags are those that shaped the code of its first C file.
	CFlags string `json:"cflags,omitempty"`
	// Layouts is how many link layouts of its modules were run in turn. It is 0 without modules.
	Layouts int `json:"layouts,omitempty"`
}
