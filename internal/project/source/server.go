package source

import (
	"maps"
	"slices"
	"strings"
)

// readServer reads named collections, macros, auto_offset_reset, the replicas' defaults and the default profile.
// Nothing else in those files reaches a sandbox.
func (r *reader) readServer() {
	merged := &element{}
	for _, value := range r.config.ServerConfig {
		m := r.locateSupport(value)
		for _, file := range m.files {
			if !m.named && !hasExtension(file, ".xml", ".conf", ".yaml", ".yml") {
				continue
			}
			text, ok := r.text(m.tree, file)
			if !ok {
				continue
			}
			parse := parseXML
			if hasExtension(file, ".yaml", ".yml") {
				parse = parseYAML
			}
			if root, err := parse(file, text); r.ok(err) {
				merged.merge(root)
			}
		}
	}
	server := &r.side.Server
	server.Cloud = r.config.Cloud
	server.Macros = entries(merged.child("macros"), "")
	for _, e := range merged.child("named_collections").children {
		server.Collections = append(server.Collections, Collection{Place: e.Place, Name: e.name, Entries: entries(e, "")})
	}
	server.readOffsetResets(merged.child("kafka"))
	server.DefaultReplicaPath = merged.child("default_replica_path").value()
	server.DefaultReplicaName = merged.child("default_replica_name").value()
	r.readSettings(merged)
}

func entries(e *element, prefix string) []Entry {
	var all []Entry
	for _, child := range e.children {
		if len(child.children) > 0 {
			all = append(all, entries(child, prefix+child.name+".")...)
		} else {
			all = append(all, Entry{Place: child.Place, Key: prefix + child.name, Value: child.value()})
		}
	}
	return all
}

// readOffsetResets goes through the sections in the order of ClickHouse's KafkaConfigLoader, where the last one wins.
func (s *Server) readOffsetResets(kafka *element) {
	topics := map[string]Entry{}
	forTopic := func(topic string, section *element) {
		if entry, found := offsetReset(section); found {
			entry.Key = topic
			topics[topic] = entry
		}
	}
	read := func(section *element) {
		if entry, found := offsetReset(section); found {
			s.OffsetReset = entry
			clear(topics)
		}
		for _, child := range section.children {
			if strings.HasPrefix(child.name, "kafka_topic") {
				forTopic(child.child("name").value(), child)
			}
		}
	}
	read(kafka)
	for _, child := range kafka.children {
		if topic, isLegacy := strings.CutPrefix(child.name, "kafka_"); isLegacy && !strings.HasPrefix(topic, "topic") {
			forTopic(topic, child)
		}
	}
	read(kafka.child("consumer"))
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		s.TopicOffsetResets = append(s.TopicOffsetResets, topics[topic])
	}
}

func offsetReset(section *element) (entry Entry, found bool) {
	for _, child := range section.children {
		if strings.ReplaceAll(child.name, ".", "_") == "auto_offset_reset" {
			entry, found = Entry{Place: child.Place, Key: child.name, Value: resetPolicy(child.value())}, true
		}
	}
	return entry, found
}

// resetPolicy gives one name to librdkafka's synonyms.
func resetPolicy(value string) string {
	switch strings.ToLower(value) {
	case "earliest", "smallest", "beginning":
		return "earliest"
	case "latest", "largest", "end":
		return "latest"
	}
	return value
}

// OffsetResetFor is auto_offset_reset for a table that reads this topic, through this named
// collection if it names one. Its Value is empty when not set, which ClickHouse takes as earliest.
func (s Server) OffsetResetFor(topic, collection string) Entry {
	if i := slices.IndexFunc(s.Collections, func(c Collection) bool { return c.Name == collection }); i >= 0 {
		for _, key := range []string{"kafka_consumer_auto_offset_reset", "kafka_auto_offset_reset"} {
			for _, entry := range s.Collections[i].Entries {
				if strings.ReplaceAll(entry.Key, ".", "_") == key {
					entry.Value = resetPolicy(entry.Value)
					return entry
				}
			}
		}
	}
	// The server's own kafka section does not apply to a table that names a collection.
	if collection != "" {
		return Entry{}
	}
	if i := slices.IndexFunc(s.TopicOffsetResets, func(e Entry) bool { return e.Key == topic }); i >= 0 {
		return s.TopicOffsetResets[i]
	}
	return s.OffsetReset
}
