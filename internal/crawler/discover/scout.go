package discover

import "sync/atomic"

// A Scout is what one worker knows about the links of one job, in one round.
type Scout struct {
	Rules
	Yields
	// recent holds fingerprints of links that have been handed on. Most links
	// repeat, and this spares the catalog them; forgetting one does no harm.
	recent [1 << 16]atomic.Uint64
	// settled holds those whose priority cannot rise, each with its depth in the
	// low bits. Only a shorter path makes such a link worth handing on again.
	settled [settledSlots]atomic.Uint64
}

const settledSlots = 1 << 17

// isSettled reports whether a link has been handed on with its final priority, at this depth or less.
func (s *Scout) isSettled(fingerprint uint64, depth int) bool {
	known := s.settled[fingerprint%settledSlots].Load()
	return known/settledSlots == fingerprint/settledSlots && known%settledSlots <= uint64(depth)
}

func (s *Scout) settle(fingerprint uint64, depth int) {
	if depth < settledSlots {
		slot := fingerprint % settledSlots
		s.settled[slot].Store(fingerprint - slot + uint64(depth))
	}
}

// remember adds a fingerprint to the recent ones, and reports whether it is new.
func (s *Scout) remember(fingerprint uint64) bool {
	return s.recent[fingerprint%uint64(len(s.recent))].Swap(fingerprint) != fingerprint
}
