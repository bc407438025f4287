package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// The login that a secure cluster takes, with each mechanism.
const (
	User     = "ada"
	Password = "correct horse, battery"
)

// Mechanisms lists every SASL mechanism.
var Mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

// Files are the PEM files that a client of a secure cluster needs.
type Files struct{ CA, Cert, Key string }

// StartSecure starts a cluster that demands TLS, a client certificate and a login as User with the mechanism.
func StartSecure(t testing.TB, mechanism string, opts ...kfake.Opt) (*Broker, Files) {
	t.Helper()
	server, serverPEM, _ := selfSigned(t)
	client, certPEM, keyPEM := selfSigned(t)
	trust := func(c tls.Certificate) *x509.CertPool {
		pool := x509.NewCertPool()
		pool.AddCert(c.Leaf)
		return pool
	}
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		Must(t, os.WriteFile(path, data, 0o600))
		return path
	}
	login := []kgo.Opt{
		kgo.DialTLSConfig(&tls.Config{RootCAs: trust(server), Certificates: []tls.Certificate{client}}),
		kgo.SASL(plain.Auth{User: "seeder", Pass: "seeder"}.AsMechanism()),
	}
	opts = append(opts,
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{server}, ClientCAs: trust(client), ClientAuth: tls.RequireAndVerifyClientCert}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "seeder", "seeder"), kfake.Superuser(mechanism, User, Password))
	return start(t, login, opts), Files{CA: write("ca.pem", serverPEM), Cert: write("cert.pem", certPEM), Key: write("key.pem", keyPEM)}
}

func selfSigned(t testing.TB) (pair tls.Certificate, certPEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = rand.Text()
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	pair, err = tls.X509KeyPair(certPEM, keyPEM)
	Must(t, err)
	return pair, certPEM, keyPEM
}

// Silent returns an address on loopback that takes connections and never answers.
func Silent(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { l.Close() })
	return l.Addr().String()
}
