package stage

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"

	"chgate/internal/engine/adapt"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/lex"
)

// writeFiles sends each message as a file of its own, since not every format can be joined. Names rise with time.
func (f *flow) writeFiles(ctx context.Context, channel string, transport adapt.Transport, messages [][]byte) error {
	for _, message := range messages {
		f.files++
		f.newest[channel] = fmt.Sprintf("%06d", f.files)
		name := path.Join(f.Run, channel, f.newest[channel])
		var err error
		if transport == adapt.Folder {
			err = f.Server.WriteUserFile(ctx, name, append(bytes.TrimSuffix(bytes.Clone(message), []byte("\n")), '\n'))
		} else {
			err = upload(ctx, f.Server.S3.Host+"/"+name, message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func upload(ctx context.Context, url string, data []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, bytes.NewReader(data))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("store a file in the sandbox's bucket: %s", response.Status)
	}
	return nil
}

// tapFolders attaches a view to each running FileLog table, which has no other way to say how far it has read.
func (f *flow) tapFolders(ctx context.Context) error {
	for _, c := range f.running {
		if c.Transport == adapt.Folder {
			tap := fmt.Sprintf("CREATE MATERIALIZED VIEW %s ENGINE = Memory AS SELECT toString(_filename) AS file FROM %s",
				trace.TapName(c.Name).SQL(), c.Name.SQL())
			if err := f.Server.Conn.Exec(ctx, tap); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitFiles waits until each running table has stored the newest file. It takes the older ones first.
func (f *flow) awaitFiles(ctx context.Context) error {
	for _, c := range f.running {
		if c.Transport == adapt.Broker {
			continue
		}
		newest := lex.Quote(f.newest[c.Channels[0]])
		query := fmt.Sprintf("SELECT file FROM %s WHERE file = %s", trace.TapName(c.Name).SQL(), newest)
		if c.Transport == adapt.Bucket {
			// The system table was renamed after 25.3.
			query = fmt.Sprintf(`SELECT 'done' FROM merge('system', '^s3queue(_metadata_cache)?$') WHERE zookeeper_path = %s
				HAVING countIf(file_name = %s AND status IN ('Processed', 'Failed')) > 0 AND countIf(status = 'Processing') = 0`,
				lex.Quote(c.KeeperPath), newest)
		}
		err := poll(ctx, "wait for "+c.Name.String()+" to read its files", func() (bool, error) {
			seen, err := f.Server.Strings(ctx, query)
			return len(seen) > 0 || f.newest[c.Channels[0]] == "", err
		})
		if err == nil && c.Transport == adapt.Folder {
			// The drop waits for the cycle that fed the view, and so for the table's other views.
			err = f.Server.Conn.Exec(ctx, "DROP VIEW "+trace.TapName(c.Name).SQL()+" SYNC")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
