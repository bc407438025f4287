package lint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"chgate/report"
)

// Fix is Check, with no limit on the size of a fix. Unless it is a dry run, it writes the fix into the head, which must
// be a directory or the working tree. The report is that of the files as they were. With an error, no file is changed.
func Fix(ctx context.Context, opts Options, dryRun bool) (*report.Report, error) {
	change, err := opts.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	if change.Head.Root == "" && !dryRun {
		err := fmt.Errorf("--head: %s is a git ref, which cannot be written to; check it out, or pass --dry-run", opts.Head)
		return nil, &UsageError{Err: err}
	}
	result, err := opts.run(ctx, change, true)
	if err != nil {
		return nil, err
	}
	if dryRun {
		return result.Report, nil
	}
	if err := writeFix(change.Head.Root, result.FixedFiles); err != nil {
		return nil, fmt.Errorf("write the fix: %w", err)
	}
	return result.Report, nil
}

// writeFix writes all the files or none. It follows no link out of the folder, and keeps what was saved during the check.
func writeFix(folder string, files []report.FixedFile) (err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		saved, err := root.ReadFile(filepath.FromSlash(file.Path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if string(saved) != file.Before {
			return fmt.Errorf("%s has changed since it was read; run the command again", file.Path)
		}
	}
	for i, file := range files {
		if err := root.WriteFile(filepath.FromSlash(file.Path), []byte(file.Text), 0o644); err != nil {
			return errors.Join(err, restore(root, files[:i+1]))
		}
	}
	return nil
}

func restore(root *os.Root, files []report.FixedFile) (err error) {
	for _, file := range files {
		if name := filepath.FromSlash(file.Path); file.Before == "" {
			err = errors.Join(err, root.RemoveAll(name))
		} else {
			err = errors.Join(err, root.WriteFile(name, []byte(file.Before), 0o644))
		}
	}
	return err
}
