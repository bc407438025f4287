package adapt

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

func (a *Adapter) fileLog(t *stream.Table, c *Consumer) string {
	settings := append(a.FormatSettings(t), ddl.ParseSettings(lex.Code(
		"poll_timeout_ms = 20, poll_directory_watch_events_backoff_init = 20, "+
			"poll_directory_watch_events_backoff_max = 20, max_threads = 1"))...)
	if mode := t.Get("handle_error_mode"); mode != "" && mode != "dead_letter_queue" {
		settings = settings.With("handle_error_mode", lex.Quote(mode))
	}
	folder := path.Join(a.target.UserFiles, a.opts.Run, c.Channels[0]) + "/"
	return fmt.Sprintf("FileLog(%s, %s) SETTINGS %s", lex.Quote(folder), lex.Quote(a.target.Format(t)), settings)
}

func (a *Adapter) s3Queue(t *stream.Table, c *Consumer) string {
	keeper := t.Engine.Keeper(t)
	if keeper == "" {
		keeper = strconv.Itoa(a.made)
	}
	c.KeeperPath = "/chgate/" + a.opts.Run + "-" + digest(keeper)
	settings := append(a.FormatSettings(t), ddl.ParseSettings(lex.Code(
		"polling_min_timeout_ms = 20, polling_max_timeout_ms = 20, polling_backoff_ms = 0, "+
			"processing_threads_num = 1, loading_retries = 0"))...)
	settings = settings.With("keeper_path", lex.Quote(c.KeeperPath))
	if mode := t.Get("mode"); mode != "" {
		settings = settings.With("mode", lex.Quote(mode))
	}
	if done := t.Get("after_processing"); done == "delete" || done == "move" {
		settings = settings.With("after_processing", "'delete'")
	}
	url := strings.Join([]string{a.target.Bucket, a.opts.Run, c.Channels[0], "*"}, "/")
	return fmt.Sprintf("S3Queue(%s, NOSIGN, %s) SETTINGS %s", lex.Quote(url), lex.Quote(a.target.Format(t)), settings)
}
