package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// pgconn sends the server any key that it does not know, as a setting. These are
// libpq's keys for the client, which the server would refuse.
var (
	// idleKeys change neither which server is reached nor how safely.
	idleKeys = []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"fallback_application_name", "sslcompression", "sslkeylogfile", "gsslib", "gssdelegation",
		"load_balance_hosts",
	}
	// unsupportedKeys ask for a check or a way of logging in that splab cannot give.
	unsupportedKeys = []string{"requirepeer", "scram_client_key", "scram_server_key",
		"oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope", "oauth_ca_file"}
)

// errBadURL stands for the parser's own message, which would quote the password.
var errBadURL = errors.New("the URL or a PG* variable is not valid; write " +
	"postgres://user@host:port/database, with %40 for any other @, and keep the password in ~/.pgpass " +
	"or PGPASSWORD")

// Target is a running server, as a URL and the PG* variables name it.
type Target struct {
	// Config is for splab's own connections.
	Config *pgconn.Config
	// Keys take psql and pgbench to the same server, in the same way. They have no password.
	Keys Keys
}

// ParseURL reads a URL as libpq does.
func ParseURL(text string) (Target, error) {
	written, valid := keysOf(text)
	if !valid {
		return Target{}, errBadURL
	}
	config, err := configFor(written)
	if err != nil {
		return Target{}, err
	}
	keys, err := written.withService()
	if err != nil {
		return Target{}, err
	}
	// pgconn also takes settings as keys, which libpq takes only within options.
	settings := Keys(config.RuntimeParams).without("options", "application_name")
	keys = keys.without(slices.Collect(maps.Keys(settings))...).
		without("password", "sslpassword", "database", "load_balance_hosts")
	// The two libraries have different defaults, as for the directory of the socket.
	var hosts, ports []string
	var last *pgconn.FallbackConfig
	for _, attempt := range attempts(config) {
		if last == nil || attempt.Host != last.Host || attempt.Port != last.Port {
			hosts = append(hosts, attempt.Host)
			ports = append(ports, strconv.Itoa(int(attempt.Port)))
		}
		last = attempt
	}
	keys["host"] = strings.Join(hosts, ",")
	keys["port"] = strings.Join(ports, ",")
	keys["options"] = config.RuntimeParams["options"]
	return Target{Config: config, Keys: keys.WithSettings(settings)}, nil
}

func configFor(keys Keys) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(keys.URL())
	if err != nil {
		return nil, errBadURL
	}
	addresses := cmp.Or(take(config, "hostaddr"), os.Getenv("PGHOSTADDR"))
	if addresses != "" && filepath.IsAbs(config.Host) {
		// No host is named, so pgconn has set up for a socket, without TLS.
		keys["host"] = addresses
		if config, err = pgconn.ParseConfig(keys.URL()); err != nil {
			return nil, errBadURL
		}
		take(config, "hostaddr")
	}
	for _, key := range idleKeys {
		take(config, key)
	}
	for _, key := range unsupportedKeys {
		if take(config, key) != "" {
			return nil, fmt.Errorf("splab does not support %s; leave it out of the URL", key)
		}
	}
	if take(config, "gssencmode") == "require" {
		return nil, errors.New("splab has no GSSAPI encryption; write sslmode=require in place of " +
			"gssencmode=require")
	}
	return config, errors.Join(useAddresses(config, addresses), restrictTLS(config))
}

// take returns a key's value, and keeps it from the server.
func take(config *pgconn.Config, key string) string {
	value := config.RuntimeParams[key]
	delete(config.RuntimeParams, key)
	return value
}

// attempts lists the ways in which config may connect.
func attempts(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

// useAddresses applies hostaddr: each host is reached at its address, and keeps
// its name for the check of its certificate.
func useAddresses(config *pgconn.Config, list string) error {
	if list == "" {
		return nil
	}
	var hosts []string
	for _, attempt := range attempts(config) {
		if !slices.Contains(hosts, attempt.Host) {
			hosts = append(hosts, attempt.Host)
		}
	}
	addresses := strings.Split(list, ",")
	if len(addresses) != len(hosts) {
		return fmt.Errorf("hostaddr has %d addresses for %d hosts; give one for each",
			len(addresses), len(hosts))
	}
	lookup := config.LookupFunc
	config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		return lookup(ctx, cmp.Or(addresses[slices.Index(hosts, host)], host))
	}
	return nil
}

var tlsVersions = map[string]uint16{
	"":        0,
	"tlsv1":   tls.VersionTLS10,
	"tlsv1.1": tls.VersionTLS11,
	"tlsv1.2": tls.VersionTLS12,
	"tlsv1.3": tls.VersionTLS13,
}

// restrictTLS applies the keys for protocol versions and revoked certificates.
func restrictTLS(config *pgconn.Config) error {
	least, knownLeast := tlsVersions[strings.ToLower(take(config, "ssl_min_protocol_version"))]
	most, knownMost := tlsVersions[strings.ToLower(take(config, "ssl_max_protocol_version"))]
	if !knownLeast || !knownMost {
		return errors.New("a TLS protocol version is written as TLSv1.2 or TLSv1.3")
	}
	files := []string{cmp.Or(take(config, "sslcrl"), os.Getenv("PGSSLCRL"))}
	if dir := cmp.Or(take(config, "sslcrldir"), os.Getenv("PGSSLCRLDIR")); dir != "" {
		hashed, _ := filepath.Glob(filepath.Join(dir, "*.r[0-9]*")) // as openssl rehash names them
		files = append(files, hashed...)
	}
	lists, err := readRevocations(files)
	for _, attempt := range attempts(config) {
		if c := attempt.TLSConfig; c != nil {
			c.MinVersion = least
			c.MaxVersion = most
			c.VerifyConnection = lists.check
		}
	}
	return err
}

type revocations []*x509.RevocationList

// readRevocations passes over a file that does not exist, as libpq does.
func readRevocations(files []string) (revocations, error) {
	var lists revocations
	for _, file := range files {
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			list, err := x509.ParseRevocationList(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("%s is not a list of revoked certificates: %w", file, err)
			}
			lists = append(lists, list)
		}
	}
	return lists, nil
}

func (lists revocations) check(state tls.ConnectionState) error {
	for _, certificate := range state.PeerCertificates {
		same := func(entry x509.RevocationListEntry) bool {
			return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
		}
		for _, list := range lists {
			if bytes.Equal(list.RawIssuer, certificate.RawIssuer) &&
				slices.ContainsFunc(list.RevokedCertificateEntries, same) {
				return fmt.Errorf("the certificate of %s is revoked", certificate.Subject)
			}
		}
	}
	return nil
}
