package cluster

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/server/wire"
)

var settingName = regexp.MustCompile(`^[A-Za-z_][\w$]*(\.[A-Za-z_][\w$]*)*$`)

// syncScans, when on, makes a scan start where the last one of its table stopped,
// which may have been another variant's.
const syncScans = "synchronize_seqscans"

// ownSettings keep the cluster private and its log readable.
var ownSettings = []string{"listen_addresses", "port", "unix_socket_directories", "data_directory",
	"config_file", "hba_file", "external_pid_file", "include", "include_dir", "include_if_exists"}

// CheckSetting refuses a name that is malformed, or that splab must set itself.
func CheckSetting(name string) error {
	if !settingName.MatchString(name) {
		return fault.Inputf("%q is not the name of a setting; write it as in work_mem=64MB", name)
	}
	if slices.Contains(ownSettings, strings.ToLower(name)) {
		return fault.Inputf("the setting %s is splab's own, as it keeps the cluster private; leave it out",
			name)
	}
	return nil
}

func (c *private) listSettings(ctx context.Context) (err error) {
	list := c.host.Command(ctx, c.program("postgres"), "--describe-config")
	if c.knownSettings, err = process.Combined(ctx, list); err != nil {
		return fmt.Errorf("%s does not list its settings: %w", c.program("postgres"), err)
	}
	return nil
}

// configuration is the file in the data directory that has splab's settings and the user's.
const configuration = "postgresql.auto.conf"

// configure writes splab's defaults, then the user's settings, which win.
// docs/method.md gives the reasons for those that bear on times. Of the others, GMT is the same on
// every machine, and a crash must end the run and be the last thing in the log.
func (c *private) configure(ctx context.Context, opts Options) error {
	defaults := map[string]string{
		"autovacuum":          "off",
		"checkpoint_timeout":  "1h",
		"max_wal_size":        "4GB",
		"shared_buffers":      "512MB",
		"max_connections":     strconv.Itoa(max(100, opts.Connections+20)),
		"restart_after_crash": "off",
		"timezone":            "GMT",
		"log_timezone":        "GMT",
		"log_checkpoints":     "off",
		syncScans:             "off",
	}
	if strings.Contains(c.knownSettings, "\nio_method\t") {
		defaults["io_method"] = "sync"
	}
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
	var text strings.Builder
	for _, settings := range []map[string]string{defaults, opts.Settings} {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if err := CheckSetting(name); err != nil {
				return err
			}
			fmt.Fprintf(&text, "%s = '%s'\n", name, quote.Replace(settings[name]))
		}
	}
	return c.host.WriteFile(ctx, path.Join(c.dataDir(), configuration), []byte(text.String()))
}

// modulesSettings lists the settings that modules have defined. The server gives a
// module's setting its default if the value that was given before the module was loaded is bad.
const modulesSettings = `select lower(name), source = 'default'
	from pg_catalog.pg_settings where name ~ '[.]'`

// CheckSettingsTaken refuses those of the given settings that a module which conn has loaded does not
// know, or has not taken. The server itself only warns of that.
func CheckSettingsTaken(ctx context.Context, conn *wire.Conn, given map[string]string) error {
	ofModules := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool {
		return !strings.Contains(name, ".")
	})
	if len(ofModules) == 0 {
		return nil
	}
	rows, err := wire.Select[struct {
		Name    string
		Refused bool
	}](ctx, conn, modulesSettings)
	if err != nil {
		return err
	}
	for _, name := range ofModules {
		module, _, _ := strings.Cut(name, ".")
		var known []string
		for _, row := range rows {
			if row.Name == name && row.Refused {
				return fault.Inputf("the server refused a setting: %s does not take %q as its %s; "+
					"fix --setting or [settings]", module, given[name], name)
			}
			if strings.HasPrefix(row.Name, module+".") {
				known = append(known, row.Name)
			}
		}
		if known != nil && !slices.Contains(known, name) {
			return fault.Inputf("the server refused a setting: %s has no %s; %s",
				module, name, fault.Suggest(name, known))
		}
	}
	return nil
}
