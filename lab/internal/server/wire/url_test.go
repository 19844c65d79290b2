package wire

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestClientKeysAreNotSettings(t *testing.T) {
	target, err := ParseURL(
		"postgres://u@db.invalid/d?keepalives=1&keepalives_idle=30&gssencmode=disable&hostaddr=127.0.0.1" +
			"&sslcrl=/no/such/file&fallback_application_name=x" +
			"&ssl_min_protocol_version=TLSv1.3&sslmode=verify-full&options=-cjit%3Doff")
	if err != nil {
		t.Fatal(err)
	}
	config := target.Config
	if len(config.RuntimeParams) != 1 || config.RuntimeParams["options"] != "-cjit=off" {
		t.Errorf("the server would be sent %v", config.RuntimeParams)
	}
	addresses, err := config.LookupFunc(t.Context(), config.Host)
	if !slices.Equal(addresses, []string{"127.0.0.1"}) || config.TLSConfig.ServerName != "db.invalid" ||
		config.TLSConfig.MinVersion != tls.VersionTLS13 {
		t.Errorf("%s is at %v, %v, with %+v", config.Host, addresses, err, config.TLSConfig)
	}

	t.Setenv("PGHOST", "")
	if target, err := ParseURL("postgres:///d?hostaddr=127.0.0.1&sslmode=require"); err != nil ||
		target.Config.Host != "127.0.0.1" || target.Config.TLSConfig == nil {
		t.Errorf("hostaddr alone gives %+v, %v", target, err)
	}
	for query, want := range map[string]string{
		"gssencmode=require":           "sslmode=require",
		"requirepeer=postgres":         "does not support requirepeer",
		"hostaddr=127.0.0.1,127.0.0.2": "one for each",
		"ssl_max_protocol_version=3":   "TLSv1.3",
	} {
		if _, err := ParseURL("postgres://db.invalid/d?" + query); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}

func TestRevokedCertificateIsRefused(t *testing.T) {
	issuer := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, SubjectKeyId: []byte{1}, KeyUsage: x509.KeyUsageCRLSign,
	}
	_, key, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateRevocationList(nil, &x509.RevocationList{Number: big.NewInt(1),
		RevokedCertificateEntries: []x509.RevocationListEntry{{
			SerialNumber: big.NewInt(7), RevocationTime: issuer.NotBefore.AddDate(2000, 0, 0),
		}}}, issuer, key)
	if err != nil {
		t.Fatal(err)
	}
	list, _ := x509.ParseRevocationList(der)
	dir := t.TempDir()
	file := filepath.Join(dir, "0123abcd.r0")
	err = os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der}), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	for _, query := range []string{"sslcrl=" + file, "sslcrldir=" + dir} {
		target, err := ParseURL("postgres://db.invalid/d?sslmode=require&" + query)
		if err != nil {
			t.Fatal(err)
		}
		for serial, revoked := range map[int64]bool{7: true, 8: false} {
			peer := &x509.Certificate{RawIssuer: list.RawIssuer, SerialNumber: big.NewInt(serial)}
			if err := target.Config.TLSConfig.VerifyConnection(tls.ConnectionState{
				PeerCertificates: []*x509.Certificate{peer},
			}); (err != nil) != revoked {
				t.Errorf("%s: certificate %d gave %v", query, serial, err)
			}
		}
	}
}
