package live

import (
	"cmp"
	"fmt"
	"time"

	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
)

// Options configures a [Graph]. Start from [DefaultOptions]: a Damping of 0 is
// valid, so it cannot also mean "unset".
type Options struct {
	Damping float64 // probability of following a link, in [0, 1); default 0.85
	Tol     float64 // largest total-variation error accepted, above 0; default 1e-6
	Threads int     // for Refresh; 0 means every core. The result does not depend on it

	// HostPolicy applies to each host without a [Graph.SetHostPolicy]; default no limits.
	HostPolicy HostPolicy
	// LeaseDuration is the time after which a claim expires, counts as a failed attempt,
	// and can be issued again. With the default, 0, claims do not expire.
	LeaseDuration time.Duration
	// RecrawlInterval is the time after its last fetch at which a page or redirect is due
	// again. With the default, 0, only [Graph.Requeue] causes a recrawl.
	RecrawlInterval time.Duration

	fromDefaults bool
}

// A HostPolicy limits the claims on one host. A zero field means no limit.
type HostPolicy struct {
	// MaxClaims is the number of pages that may be claimed at once.
	MaxClaims int
	// Delay is the minimum time before a claim, from the host's previous claim and from
	// the latest end of a claim, other than by Release or expiry.
	Delay time.Duration
	// Budget is the number of completed and current claims, recrawls included, at which
	// the host gets no more. A claim that is released, retried or expires does not count.
	Budget int
}

// DefaultOptions returns damping 0.85 and tolerance 1e-6, with no host limits, leases or recrawls.
func DefaultOptions() Options {
	return Options{Damping: rank.DefaultOptions().Damping, Tol: 1e-6, fromDefaults: true}
}

func (o Options) validate() error {
	return cmp.Or(
		model.CheckDampingIsSet(o.Damping, o.fromDefaults), model.CheckDamping(o.Damping), model.CheckTolerance(o.Tol),
		o.HostPolicy.validate(), checkNonNegative("LeaseDuration", o.LeaseDuration), checkNonNegative("RecrawlInterval", o.RecrawlInterval))
}

func (p HostPolicy) validate() error {
	return cmp.Or(checkNonNegative("MaxClaims", p.MaxClaims), checkNonNegative("Delay", p.Delay), checkNonNegative("Budget", p.Budget))
}

func checkNonNegative[T int | time.Duration](name string, value T) error {
	if value < 0 {
		return fmt.Errorf("%s must be >= 0, got %v", name, value)
	}
	return nil
}
