package frontier

import (
	"sync"
	"time"

	"github.com/surferrank/surfer/internal/text/urlhost"
)

// A HostPolicy limits the claims on one host. A zero field means no limit.
type HostPolicy struct {
	MaxClaims int
	Delay     time.Duration
	Budget    int
}

// GetHost returns the normalized host of a page name, or "" if it has none.
func GetHost(page string) string {
	authority, _ := urlhost.Authority([]byte(page))
	return normalizeAuthority(string(authority))
}

func normalizeAuthority(authority string) string {
	if host, err := urlhost.Normalize(authority); err == nil {
		return host
	}
	return authority
}

// A hostTable assigns permanent ids to hosts. It is safe for concurrent use.
type hostTable struct {
	mutex sync.Mutex
	ids   map[string]uint32 // by authority, normalized or not
	names []string          // by id
}

// intern returns the id of the host of an authority.
func (t *hostTable) intern(authority []byte) uint32 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if id, ok := t.ids[string(authority)]; ok {
		return id
	}
	if t.ids == nil {
		t.ids = map[string]uint32{}
	}
	host := normalizeAuthority(string(authority))
	id, ok := t.ids[host]
	if !ok {
		id, t.names = uint32(len(t.names)), append(t.names, host)
		t.ids[host] = id
	}
	if host != string(authority) {
		t.ids[string(authority)] = id
	}
	return id
}

func (t *hostTable) internPage(page string) uint32 {
	authority, _ := urlhost.Authority([]byte(page))
	return t.intern(authority)
}

// listNames returns the hosts by id. The result must not be modified.
func (t *hostTable) listNames() []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.names
}
