package live

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"chgate/internal/project/migration"
)

// ExistsError lists the files that are in the way.
type ExistsError []string

func (e ExistsError) Error() string {
	return "already there with other content: " + strings.Join(e, ", ")
}

// WriteFiles writes files under a folder, and returns their paths. If any would
// overwrite another text and mayOverwrite does not accept its name, it writes none.
func WriteFiles(folder string, files []migration.File, mayOverwrite func(name string) bool) ([]string, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var paths []string
	var inTheWay ExistsError
	for _, file := range files {
		paths = append(paths, filepath.Join(folder, file.Path))
		switch old, err := root.ReadFile(file.Path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case string(old) != file.Text && !mayOverwrite(filepath.Base(file.Path)):
			inTheWay = append(inTheWay, paths[len(paths)-1])
		}
	}
	if len(inTheWay) > 0 {
		return nil, inTheWay
	}
	for _, file := range files {
		if err := root.MkdirAll(filepath.Dir(file.Path), 0o777); err != nil {
			return nil, err
		}
		if err := root.WriteFile(file.Path, []byte(file.Text), 0o666); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
