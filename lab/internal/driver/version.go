package driver

import "runtime/debug"

// release is the version of builds that carry no revision.
const release = "0.1.0"

// Version names this build of splab.
func Version() string {
	const shortHash = 12
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == "splab" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return release + "+" + setting.Value[:min(shortHash, len(setting.Value))]
			}
		}
	}
	return release
}
