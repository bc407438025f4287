package generate

import (
	"testing"

	"chgate/internal/sql/lex"
)

func TestConvertedTo(t *testing.T) {
	for sql, want := range map[string]string{
		"toUUID(t.id), name":      "UUID",
		"id::UInt32, name":        "UInt32",
		"id::DateTime64(3) AS at": "DateTime64",
		"CAST(id AS IPv4)":        "IPv4",
		"toUInt8(lower(id))":      "UInt8",
		"toUUIDOrZero(id)":        "",
		"toUInt8(length(id))":     "",
		"toUUID(name), id":        "",
	} {
		got := ""
		if to := convertedTo(lex.Code(sql), "id"); to != nil {
			got = to.Name
		}
		if got != want {
			t.Errorf("%s converts id to %q, want %q", sql, got, want)
		}
	}
}
