package report

import "slices"

// sharedTrip is a round trip, with all the servers on which it has the same counts.
type sharedTrip struct {
	RoundTrip
	// versions are those that were requested.
	versions []string
}

// sharedTrips merges the servers that agree, and puts the faulty trips first.
func (r *Report) sharedTrips() []sharedTrip {
	var trips []sharedTrip
	index := map[RoundTrip]int{}
	for _, trip := range r.RoundTrips {
		version := trip.Server
		trip.Server = ""
		i, seen := index[trip]
		if !seen {
			i, index[trip] = len(trips), len(trips)
			trips = append(trips, sharedTrip{RoundTrip: trip})
		}
		if !slices.Contains(trips[i].versions, version) {
			trips[i].versions = append(trips[i].versions, version)
		}
	}
	faulty := slices.DeleteFunc(slices.Clone(trips), func(t sharedTrip) bool { return !t.faulty() })
	return append(faulty, slices.DeleteFunc(trips, sharedTrip.faulty)...)
}

// serversAgree reports whether every trip holds for the same servers, so that none needs to name its own.
func (r *Report) serversAgree(trips []sharedTrip) bool {
	return !slices.ContainsFunc(trips, func(t sharedTrip) bool {
		return len(t.versions) < len(r.Servers) || !slices.Equal(t.versions, trips[0].versions)
	})
}

func (t RoundTrip) faulty() bool { return t.Stalled || t.Duplicated > 0 || t.Lost > 0 }

// route is the way that the rows take, with each name as show writes it.
func (t RoundTrip) route(show func(string) string) string {
	switch {
	case t.Clients && t.Source == t.Sink:
		return "clients → " + show(t.Sink)
	case t.Clients:
		return "clients → " + show(t.Source) + " → " + show(t.Sink)
	}
	return show(t.Source) + " → " + show(t.Sink)
}
