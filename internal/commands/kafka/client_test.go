package kafka

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/testkit/kafkatest"
)

var must = kafkatest.Must

// patient keeps a busy machine from failing a test that is not about time.
const patient = time.Minute

func cluster(t *testing.T, o Options) *Cluster {
	t.Helper()
	if o.Timeout == 0 {
		o.Timeout = patient
	}
	c, err := NewCluster(o)
	must(t, err)
	return c
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
	if strings.Contains(err.Error(), "horse") {
		t.Errorf("the error shows the password: %v", err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func secureOptions(b *kafkatest.Broker, files kafkatest.Files, mechanism string) Options {
	return Options{
		Brokers: b.ListenAddrs()[:1], CAFile: files.CA, CertFile: files.Cert, KeyFile: files.Key,
		Mechanism: mechanism, User: kafkatest.User, Password: kafkatest.Password,
	}
}

func TestParseBrokers(t *testing.T) {
	got, err := ParseBrokers(" a.invalid, b.invalid:19092,,a.invalid:9092,::1,[::2],[::3]:1,\n")
	must(t, err)
	equal(t, got, []string{"a.invalid:9092", "b.invalid:19092", "[::1]:9092", "[::2]:9092", "[::3]:1"})

	for list, want := range map[string]string{
		"":                        "empty",
		" , ":                     "empty",
		":9092":                   "want host[:port]",
		"a.invalid b.invalid":     "commas",
		"a.invalid:1;b.invalid:2": "commas",
		"a.invalid:":              "port",
		"a.invalid:0":             "port",
		"a.invalid:65536":         "port",
		"SSL://a.invalid:9093":    "no scheme",
		"ada:horse@a.invalid":     "no user or password",
	} {
		_, err := ParseBrokers(list)
		wantError(t, err, want)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]Options{
		"needs a mechanism":      {User: "ada", Password: "horse"},
		"unknown SASL mechanism": {Mechanism: "GSSAPI"},
		"needs a user":           {Mechanism: "plain", Password: "horse"},
		"needs a password":       {Mechanism: "PLAIN", User: "ada"},
		"is empty":               {Mechanism: "PLAIN", User: "ada", PasswordFile: tempFile(t, "\n")},
		"password file: cannot":  {Mechanism: "PLAIN", User: "ada", PasswordFile: "horse"},
		"no PEM certificate":     {CAFile: tempFile(t, "text")},
		"needs its certificate":  {KeyFile: "key.pem"},
		"client certificate":     {CertFile: tempFile(t, "text")},
		"broker timeout":         {Timeout: -time.Second},
	} {
		o.Brokers = []string{"a.invalid:9092"}
		_, err := NewCluster(o)
		wantError(t, err, want)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	b, files := kafkatest.StartSecure(t, "PLAIN")
	resave := func(paths ...string) string {
		var text []byte
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(t, err)
			text = append(text, data...)
		}
		return tempFile(t, "\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n"))
	}
	o := secureOptions(b, kafkatest.Files{CA: resave(files.CA), Cert: resave(files.Cert, files.Key)}, "plain")
	o.Password, o.PasswordFile = "stale", tempFile(t, "\ufeff"+kafkatest.Password+"\r\n")
	client, err := cluster(t, o).Connect(t.Context())
	must(t, err)
	client.Close()
}

func TestConnectNamesTheCause(t *testing.T) {
	for _, mechanism := range kafkatest.Mechanisms {
		b, files := kafkatest.StartSecure(t, mechanism)
		for _, c := range []struct {
			want   string
			change func(*Options)
		}{
			{mechanism + " login was refused", func(o *Options) { o.Password = "wrong horse" }},
			{"wants a SASL login", func(o *Options) { o.Mechanism, o.User, o.Password = "", "", "" }},
			{"wants TLS", func(o *Options) { o.CAFile, o.CertFile, o.KeyFile = "", "", "" }},
			{"--tls-ca", func(o *Options) { o.CAFile = "" }},
			{"certificate", func(o *Options) { o.CertFile, o.KeyFile = "", "" }},
		} {
			t.Run(mechanism+"/"+c.want, func(t *testing.T) {
				o := secureOptions(b, files, mechanism)
				c.change(&o)
				_, err := cluster(t, o).Connect(t.Context())
				wantError(t, err, c.want)
				wantError(t, err, o.Brokers[0])
			})
		}
		kafkatest.Eventually(t, "failed connections are closed", func() bool { return b.Open.Load() == 0 })
	}
}

// Kafka answers a wrong password with an error code, where kfake hangs up.
func TestLoginRefusedWithACode(t *testing.T) {
	b, files := kafkatest.StartSecure(t, "PLAIN")
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.SASLAuthenticate}, TopLevel: true, Err: kerr.SaslAuthenticationFailed, Count: -1})
	_, err := cluster(t, secureOptions(b, files, "PLAIN")).Connect(t.Context())
	wantError(t, err, "login was refused")
}

func TestSilentBrokers(t *testing.T) {
	silent := []string{kafkatest.Silent(t), kafkatest.Silent(t)}
	for _, useTLS := range []bool{false, true} {
		_, err := cluster(t, Options{Brokers: silent, TLS: useTLS, Timeout: 200 * time.Millisecond}).Connect(t.Context())
		wantError(t, err, silent[0]+": no answer within 200ms; "+silent[1]+": no answer within 200ms")
	}

	// With this timeout, waiting for the silent ones would outlast the test binary.
	b := kafkatest.Start(t)
	client, err := cluster(t, Options{Brokers: append(silent, b.ListenAddrs()...), Timeout: 10 * time.Minute}).Connect(t.Context())
	must(t, err)
	client.Close()
	kafkatest.Eventually(t, "connections are closed", func() bool { return b.Open.Load() == 0 })
}
