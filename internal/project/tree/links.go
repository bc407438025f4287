package tree

import "path"

// Entry is a file below a folder.
type Entry struct {
	// Name leads to the file through any linked folders, and Path is where the file really is.
	Name, Path string
	// Err is set for a link that may be a folder, and cannot be followed.
	Err error
}

// Walk lists the files in a folder and below it, with those of linked folders. Each folder is entered once.
func (t *Tree) Walk(top string) []Entry {
	var entries []Entry
	entered := map[string]bool{}
	var walk func(name, folder string)
	walk = func(name, folder string) {
		for _, file := range t.Under(folder) {
			entry := Entry{Name: file, Path: file}
			if name != folder {
				entry.Name = name + file[len(folder):]
			}
			if !t.store.mayLinkToFolder(file) {
				entries = append(entries, entry)
				continue
			}
			target, err := t.Resolve(file)
			switch entry.Err = err; {
			case err != nil || len(t.Under(target)) == 0:
				entries = append(entries, entry)
			case !entered[target] && !isAbove(target, file) && !isAbove(top, target):
				entered[target] = true
				walk(entry.Name, target)
			}
		}
	}
	walk(top, top)
	return entries
}

func isAbove(folder, file string) bool {
	for file != "." {
		if file = path.Dir(file); file == folder {
			return true
		}
	}
	return false
}
