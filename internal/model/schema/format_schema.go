package schema

import (
	"path"
	"slices"
)

// CachesOtherSchema reports whether a server that runs this schema has an earlier text of a stream table's .proto file
// in its cache.
func (s *Schema) CachesOtherSchema(queue *Object) bool {
	file := queue.Stream.SchemaFile
	return path.Ext(file) == ".proto" && slices.ContainsFunc(s.Streams(), func(old *Object) bool {
		return old.Stream.SchemaFile == file && old.Stream.SchemaKey != queue.Stream.SchemaKey
	})
}
