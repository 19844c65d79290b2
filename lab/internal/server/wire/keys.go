package wire

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgservicefile"
)

// Keys are libpq's connection parameters, such as host and sslmode, with their values.
type Keys map[string]string

// URL has every key in its query, where no value can be taken for another part of a URL.
func (k Keys) URL() string {
	query := url.Values{}
	for key, value := range k {
		query.Set(key, value)
	}
	return "postgresql:///?" + strings.ReplaceAll(query.Encode(), "+", "%20") // libpq takes a + as it is
}

var (
	// urlParts are the user, the password, the hosts with their ports, the database and the
	// query, as libpq divides them. net/url takes neither several hosts nor a socket's directory.
	urlParts = regexp.MustCompile(
		`(?s)^postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?$`)
	hostAndPort = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^:\[]*))(?::(\d*))?$`)
	// queryAsUser matches a URL without a path whose query has an @. libpq would send all before
	// that, as a user's name and password, to the host that it reads after it.
	queryAsUser = regexp.MustCompile(`^[^/]*//[^/@]*\?\w+=[^/@]*@`)
)

// keysOf reads a URL, and reports whether it is valid.
func keysOf(text string) (keys Keys, valid bool) {
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil || queryAsUser.MatchString(text) || strings.Contains(parts[3]+parts[4], "@") {
		return nil, false
	}
	var hosts, ports []string
	for address := range strings.SplitSeq(parts[3], ",") {
		m := hostAndPort.FindStringSubmatch(address)
		if m == nil {
			return nil, false
		}
		hosts = append(hosts, m[1]+m[2])
		ports = append(ports, m[3])
	}
	escaped := Keys{
		"user": parts[1], "password": parts[2], "dbname": parts[4],
		"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","),
	}
	maps.DeleteFunc(escaped, func(_, value string) bool { return value == "" })
	for _, pair := range strings.FieldsFunc(parts[5], func(r rune) bool { return r == '&' }) {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, false
		}
		if pair == "ssl=true" { // as JDBC writes it
			key, value = "sslmode", "require"
		}
		escaped[key] = value
	}
	keys = Keys{}
	for key, value := range escaped {
		var err error
		if keys[key], err = url.PathUnescape(value); err != nil {
			return nil, false
		}
	}
	return keys, true
}

// withService replaces the name of a service by the keys that it stands for. Given the name, libpq
// would prefer the service's password to the one that splab hands it.
func (k Keys) withService() (Keys, error) {
	name := cmp.Or(k["service"], os.Getenv("PGSERVICE"))
	if name == "" {
		return k, nil
	}
	file, err := pgservicefile.ReadServicefile(cmp.Or(k["servicefile"], os.Getenv("PGSERVICEFILE"),
		filepath.Join(os.Getenv("HOME"), ".pg_service.conf")))
	if err != nil {
		return nil, err
	}
	service, err := file.GetService(name)
	if err != nil {
		return nil, err
	}
	all := Keys{}
	maps.Copy(all, service.Settings)
	maps.Copy(all, k)
	return all.without("service", "servicefile"), nil
}

func (k Keys) without(keys ...string) Keys {
	kept := maps.Clone(k)
	maps.DeleteFunc(kept, func(key, _ string) bool { return slices.Contains(keys, key) })
	return kept
}

// splitsOptions matches what the server needs a backslash before.
var splitsOptions = regexp.MustCompile(`[\s\v\\]`)

// WithSettings adds settings to the key options, where they win over those that it has.
func (k Keys) WithSettings(settings map[string]string) Keys {
	with := maps.Clone(k)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		with["options"] += " -c " + splitsOptions.ReplaceAllString(name+"="+settings[name], `\$0`)
	}
	return with
}
