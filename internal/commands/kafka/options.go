package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// DefaultTimeout is how long a broker may take to accept a connection, or to answer one request.
const DefaultTimeout = 5 * time.Second

// PasswordVariable holds the SASL password. It has no flag, which other users of the machine could read.
const PasswordVariable = "CHGATE_SASL_PASSWORD"

// Options says where a cluster is and how to log in.
type Options struct {
	Brokers []string      // from ParseBrokers
	Timeout time.Duration // zero is DefaultTimeout

	TLS      bool   // implied by any of the three files
	CAFile   string // replaces the system's authorities
	CertFile string
	KeyFile  string // empty when CertFile holds the key too

	Mechanism    string // PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
	User         string
	Password     string
	PasswordFile string // beats Password
}

// OptionsFromEnvironment takes all but the brokers from the variables that stand for
// the console's flags. Any error is wrong usage.
func OptionsFromEnvironment(brokers []string) (Options, error) {
	o := Options{
		Brokers:      brokers,
		CAFile:       os.Getenv("CHGATE_TLS_CA"),
		CertFile:     os.Getenv("CHGATE_TLS_CERT"),
		KeyFile:      os.Getenv("CHGATE_TLS_KEY"),
		Mechanism:    os.Getenv("CHGATE_SASL_MECHANISM"),
		User:         os.Getenv("CHGATE_SASL_USER"),
		Password:     os.Getenv(PasswordVariable),
		PasswordFile: os.Getenv("CHGATE_SASL_PASSWORD_FILE"),
	}
	var err error
	if value := os.Getenv("CHGATE_TLS"); value != "" {
		if o.TLS, err = strconv.ParseBool(value); err != nil {
			return Options{}, fmt.Errorf("CHGATE_TLS is %q: want true or false", value)
		}
	}
	if value := os.Getenv("CHGATE_BROKER_TIMEOUT"); value != "" {
		if o.Timeout, err = time.ParseDuration(value); err != nil {
			return Options{}, fmt.Errorf("CHGATE_BROKER_TIMEOUT is %q: want a duration such as 10s", value)
		}
	}
	return o, nil
}

// tlsConfig is nil for plain text.
func (o Options) tlsConfig() (*tls.Config, error) {
	if !o.TLS && o.CAFile == "" && o.CertFile == "" && o.KeyFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		pem, err := readText(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the TLS CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("the TLS CA: %s holds no PEM certificate", o.CAFile)
		}
	}
	if o.CertFile == "" && o.KeyFile != "" {
		return nil, errors.New("a TLS key needs its certificate: set --tls-cert or CHGATE_TLS_CERT")
	}
	if o.CertFile != "" {
		pair, err := o.clientCertificate()
		if err != nil {
			return nil, fmt.Errorf("the TLS client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (o Options) clientCertificate() (tls.Certificate, error) {
	cert, err := readText(o.CertFile)
	key := cert
	if err == nil && o.KeyFile != "" {
		key, err = readText(o.KeyFile)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(cert), []byte(key))
}

// mechanism is nil when there is no login.
func (o Options) mechanism() (sasl.Mechanism, error) {
	const choices = "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"
	if o.Mechanism == "" {
		if o.User != "" || o.Password != "" || o.PasswordFile != "" {
			return nil, errors.New("a SASL user or password needs a mechanism: set --sasl-mechanism or CHGATE_SASL_MECHANISM to " + choices)
		}
		return nil, nil
	}
	password := o.Password
	if o.PasswordFile != "" {
		text, err := readText(o.PasswordFile)
		if err != nil {
			return nil, fmt.Errorf("the SASL password file: %w", err)
		}
		if password = strings.TrimRight(text, "\r\n"); password == "" {
			return nil, fmt.Errorf("the SASL password file %s is empty", o.PasswordFile)
		}
	}
	var mechanism sasl.Mechanism
	switch strings.ToUpper(o.Mechanism) {
	case "PLAIN":
		mechanism = plain.Auth{User: o.User, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: o.User, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: o.User, Pass: password}.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("unknown SASL mechanism %q: want %s", o.Mechanism, choices)
	}
	switch {
	case o.User == "":
		return nil, errors.New("SASL needs a user: set --sasl-user or CHGATE_SASL_USER")
	case password == "":
		return nil, errors.New("SASL needs a password: set " + PasswordVariable + ", or name a file in --sasl-password-file or CHGATE_SASL_PASSWORD_FILE")
	}
	return mechanism, nil
}

// readText keeps the path out of its error: a key or a password is easily put into
// the variable that should name its file.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return "", fmt.Errorf("cannot read the file that the setting names: %w", failure.Err)
	}
	return strings.TrimPrefix(string(data), "\ufeff"), err
}
