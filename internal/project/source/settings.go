package source

import (
	"cmp"
	"slices"
	"strings"

	"chgate/internal/project/config"
)

// readSettings takes the settings of the server's default profile, and lays those of chgate.yml over them.
func (r *reader) readSettings(root *element) {
	profiles := root.child("profiles")
	var all []Entry
	seen := map[string]bool{}
	var inherit func(profile string)
	inherit = func(profile string) {
		if seen[profile] {
			return
		}
		seen[profile] = true
		for _, e := range profiles.child(profile).children {
			switch {
			case e.name == "profile":
				inherit(e.value())
			case isSessionSetting(e):
				all = append(all, Entry{Place: e.Place, Key: e.name, Value: e.value()})
			}
		}
	}
	inherit(cmp.Or(root.child("default_profile").value(), "default"))
	for _, setting := range r.config.Settings {
		all = append(all, Entry{Place: r.placeOf(setting.Value), Key: setting.Name, Value: setting.Text})
	}
	settings := &r.side.Server.Settings
	for _, entry := range all {
		*settings = slices.DeleteFunc(*settings, func(old Entry) bool { return old.Key == entry.Key })
		if len(*settings) == maxSettings {
			r.ok(inputf(entry.Place, "the server has more than the limit of %d settings", maxSettings))
			return
		}
		*settings = append(*settings, entry)
	}
}

// isSessionSetting leaves out a profile's constraints, values that come from outside the
// repository, and the bans on writing, which cannot hold for the user who runs migrations.
func isSessionSetting(e *element) bool {
	isBan := e.name == "readonly" || e.name == "allow_ddl"
	isValue := len(e.children) == 0 && e.name != "constraints" && !strings.HasPrefix(e.value(), "${")
	return isValue && !isBan && config.SettingName.MatchString(e.name)
}
