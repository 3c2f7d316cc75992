package sink

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

// Group names a way to aggregate URLs.
type Group string

// The ways to aggregate URLs.
const (
	ByHost   Group = "host"
	ByDomain Group = "domain"
)

// A renamer reverses host names and aggregates URLs, for one goroutine.
type renamer struct {
	*Options
	sites map[string]site // a cache, by authority
}

type site struct {
	name         []byte // nil if the authority is invalid
	hasPublicTLD bool
}

const (
	maxCachedSites  = 1 << 16
	opaqueURLReason = "with no host"
)

var errOpaqueURL = errors.New("the URL has no host")

// newRenamer returns nil if names are unchanged.
func (s *Sink) newRenamer() *renamer {
	if !s.ReverseHosts && s.Group == "" {
		return nil
	}
	return &renamer{&s.Options, map[string]site{}}
}

// ReverseHost converts com.example.www to www.example.com, and back.
func ReverseHost(host []byte) []byte {
	host = slices.Clone(host)
	slices.Reverse(host)
	for label := range bytes.SplitSeq(host, []byte(".")) {
		slices.Reverse(label)
	}
	return host
}

// rename returns the node for a name, or an error that wraps errOpaqueURL.
func (r *renamer) rename(role string, name []byte) ([]byte, error) {
	if r.Group == "" {
		return ReverseHost(name), nil
	}
	authority, kind := urlhost.Authority(name)
	if kind == urlhost.Opaque {
		return nil, fmt.Errorf("%s %s: %w", role, diag.Quote(name), errOpaqueURL)
	}
	if node := r.getSite(authority).name; node != nil {
		return node, nil
	}
	return nil, diag.RejectOption("Group", string(r.Group), "%s %s: expected a URL or a host name", role, diag.Quote(name))
}

// renameEdge is rename for both ends of a link, which may be relative to its source.
func (r *renamer) renameEdge(source, target []byte) (newSource, newTarget []byte, err error) {
	if newSource, err = r.rename("source", source); err != nil {
		return nil, nil, err
	}
	if r.Group != "" {
		authority, kind := urlhost.Authority(target)
		if kind == urlhost.Schemeless && !r.getSite(authority).hasPublicTLD {
			if _, sourceKind := urlhost.Authority(source); sourceKind == urlhost.Absolute {
				kind = urlhost.Relative
			}
		}
		if kind == urlhost.Relative {
			return newSource, newSource, nil
		}
	}
	newTarget, err = r.rename("target", target)
	return newSource, newTarget, err
}

func (r *renamer) getSite(authority []byte) site {
	result, cached := r.sites[string(authority)]
	if cached {
		return result
	}
	key := string(authority)
	if r.ReverseHosts {
		authority = ReverseHost(authority)
	}
	if host, err := urlhost.Normalize(string(authority)); err == nil {
		result.hasPublicTLD = urlhost.HasPublicTLD(host)
		if r.Group == ByDomain {
			host = urlhost.Domain(host, r.PrivateSuffixes)
		}
		result.name = []byte(host)
	}
	if len(r.sites) >= maxCachedSites {
		clear(r.sites)
	}
	r.sites[key] = result
	return result
}
