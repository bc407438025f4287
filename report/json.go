package report

import (
	"encoding/json"
	"io"
)

// MarshalJSON adds the server's name, as String gives it.
func (s Server) MarshalJSON() ([]byte, error) {
	type fields Server
	return json.Marshal(struct {
		fields
		Name string `json:"name"`
	}{fields(s), s.String()})
}

func writeJSON(w io.Writer, r *Report, _ Options) error {
	out := *r
	out.Version = Version
	out.Servers, out.Changes, out.Plan = list(r.Servers), list(r.Changes), list(r.Plan)
	out.Findings, out.RoundTrips = list(r.Findings), list(r.RoundTrips)
	out.Layouts, out.Edges, out.Notes = list(r.Layouts), list(r.Edges), list(r.Notes)
	out.Coverage = list(r.Coverage)
	for i, c := range out.Coverage {
		out.Coverage[i].Tried, out.Coverage[i].Gaps = list(c.Tried), list(c.Gaps)
	}
	for i := range out.Changes {
		out.Changes[i].Details = list(out.Changes[i].Details)
	}
	for i := range out.Findings {
		out.Findings[i].Servers = list(out.Findings[i].Servers)
	}
	return encoder(w).Encode(out)
}

// list copies items into a slice that is never nil, and so never null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func encoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc
}
