package standin

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"net/http"
	"os"

	"chgate/internal/engine/chdb"
)

const (
	configDir = "/etc/clickhouse-server/"
	dataDir   = "/var/lib/clickhouse"
)

// What the real image has, as far as the sandbox's own files are merged with it.
const (
	stockConfig = `<clickhouse>
	<users_config>` + configDir + `users.xml</users_config>
	<remote_servers><default><shard><replica><host>localhost</host><port>9000</port></replica></shard></default></remote_servers>
</clickhouse>`
	stockUsers = `<clickhouse>
	<profiles><default/></profiles>
	<users><default>
		<password/><networks><ip>::/0</ip></networks><profile>default</profile><quota>default</quota>
		<access_management>1</access_management><named_collection_control>1</named_collection_control>
	</default></users>
	<quotas><default/></quotas>
</clickhouse>`
)

// runClickHouse lets the engine merge config.d and users.d, as a server does. It has no
// Keeper, and ignores the list of allowed hosts.
func runClickHouse() error {
	const usersFile = configDir + "users.d/chgate.xml"
	text, err := os.ReadFile(usersFile)
	if err != nil {
		return err
	}
	var users struct {
		Password string `xml:"users>default>password"`
	}
	if err := xml.Unmarshal(text, &users); err != nil {
		return err
	}
	if users.Password == "" {
		return errors.New("the default user has no password")
	}
	// chDB logs in without a password, so the HTTP handler checks it instead.
	if err := errors.Join(
		os.WriteFile(usersFile, bytes.ReplaceAll(text, []byte(users.Password), nil), 0o644),
		os.WriteFile(configDir+"config.xml", []byte(stockConfig), 0o644),
		os.WriteFile(configDir+"users.xml", []byte(stockUsers), 0o644),
		os.MkdirAll(dataDir+"/files", 0o755),
	); err != nil {
		return err
	}
	engine, err := chdb.Start(context.Background(), chdb.Config{
		Library:    libraryPath,
		Dir:        dataDir,
		WorkDir:    dataDir + "/files",
		ConfigFile: configDir + "config.xml",
		Password:   users.Password,
		Unconfined: true,
	})
	if err != nil {
		return err
	}
	failed := make(chan error)
	go func() { failed <- http.ListenAndServe(":8123", proxyTo(engine.Addr)) }()
	select {
	case err := <-failed:
		return err
	case <-engine.Exited():
		return errors.New(engine.LastWords())
	}
}
