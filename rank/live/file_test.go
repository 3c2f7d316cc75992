package live_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank/live"
)

var goldenPaths = []string{"testdata/v1.live", "testdata/v2.live"}

func TestGoldenFileVersion1(t *testing.T) {
	m := newReferenceModel()
	m.setLinks("home", []string{"home", "é", "é", "unfetched"})
	m.setLinks("é", []string{"home", "leaf"})
	m.setLinks("leaf", nil)
	m.merge("old", "é")
	m.pinned["added"] = true
	m.seeds = map[string]float64{"home": 3, "added": 0.5}

	migrated := filepath.Join(t.TempDir(), "migrated")
	for _, path := range []string{goldenPaths[0], migrated} {
		g := testutil.Must(live.Load(t.Context(), path, live.DefaultOptions()))
		assertClaims(t, g, 9, "unfetched", "added")
		testutil.AssertNoError(t, g.Save(t.Context(), migrated))
		m.check(t, testutil.Must(g.Refresh(expireAfterPolls(0))), 0.85) // the saved scores need no more work
	}
}

// The golden file was saved at the initial time of a synctest bubble, with a lease of one
// minute on a/1, a retry of b/1 after one hour, and a delay of 10 s and a budget of 3 on host a.
func TestGoldenFileVersion2(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := newReferenceModel(), time.Now()
		m.setLinks("http://a/", []string{"http://a/1", "http://a/2", "http://a/3", "http://a/old"}, 4, 3, 2, 1)
		m.merge("http://a/old", "http://b/old")
		m.merge("http://b/old", "http://b/1")
		m.seeds = map[string]float64{"http://a/": 2}

		g := testutil.Must(live.Load(t.Context(), goldenPaths[1], live.DefaultOptions()))
		path := filepath.Join(t.TempDir(), "again")
		testutil.AssertNoError(t, g.Save(t.Context(), path))
		if !bytes.Equal(testutil.Must(os.ReadFile(path)), testutil.Must(os.ReadFile(goldenPaths[1]))) {
			t.Error("saving the loaded graph gives different bytes")
		}
		m.check(t, mustRefresh(t, g), 0.85)
		assertStatus(t, g, "http://a/", live.Status{LastFetch: start})
		assertStatus(t, g, "http://a/1", live.Status{Claimed: true})
		assertStatus(t, g, "http://b/1", live.Status{Due: start.Add(time.Hour), Attempts: 1})
		assertNextClaim(t, g, "http://a/2", start.Add(10*time.Second))
		assertNextClaim(t, g, "http://a/1", start.Add(time.Minute)) // a/3 is over the budget
		assertNextClaim(t, g, "http://b/1", start.Add(time.Hour))
	})
}

func TestDamagedFiles(t *testing.T) {
	for _, path := range goldenPaths {
		checkDamagedCopies(t, testutil.Must(os.ReadFile(path)))
	}
}

func checkDamagedCopies(t *testing.T, data []byte) {
	for i := range data {
		expected := live.ErrDamaged
		if i < 8 {
			expected = live.ErrNotStored
		}
		if _, err := live.LoadBytes(t.Context(), data[:i]); !errors.Is(err, expected) {
			t.Errorf("cut to %d bytes: error %v, expected %v", i, err, expected)
		}
		if i >= 8 && i < 12 {
			expected = live.ErrNewer
		}
		changed := slices.Clone(data)
		changed[i] ^= 4 << (i % 6)
		if _, err := live.LoadBytes(t.Context(), changed); !errors.Is(err, expected) {
			t.Errorf("byte %d changed: error %v, expected %v", i, err, expected)
		}
	}
	path := filepath.Join(t.TempDir(), "graph")
	if _, err := live.Load(t.Context(), path, live.DefaultOptions()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: error %v", err)
	}
	testutil.AssertNoError(t, os.WriteFile(path, append(data, 0), 0o600))
	if _, err := live.Load(t.Context(), path, live.DefaultOptions()); !errors.Is(err, live.ErrDamaged) || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("a byte too many: error %v", err)
	}
}

func TestCanceledSavePreservesOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "graph")
	testutil.AssertNoError(t, os.WriteFile(path, []byte("old"), 0o600))
	err := newRandomPair(t, live.DefaultOptions(), 2000).g.Save(expireAfterPolls(3), path)
	kept, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(dir); !errors.Is(err, context.DeadlineExceeded) || string(kept) != "old" || len(files) != 1 {
		t.Errorf("error %v; the file holds %q; the directory holds %v", err, kept, files)
	}
}

// FuzzRead gives each body a valid header and checksum, so that it reaches the decoder.
// Whatever the decoder accepts must then work as a graph.
func FuzzRead(f *testing.F) {
	for version, path := range goldenPaths {
		data := testutil.Must(os.ReadFile(path))
		body := data[12 : len(data)-8]
		f.Add(uint8(version), body)
		for i := range body {
			for _, b := range []byte{0, 1, 4, 0xff} {
				f.Add(uint8(version), slices.Concat(body[:i], []byte{b}, body[i+1:]))
			}
		}
	}
	f.Fuzz(func(t *testing.T, version uint8, body []byte) {
		file := slices.Concat([]byte("SURFLIVE"), []byte{1 + version%2, 0, 0, 0}, body)
		file = binary.LittleEndian.AppendUint64(file, xxh3.Hash(file))
		g, err := live.LoadBytes(t.Context(), file)
		if err != nil {
			if !errors.Is(err, live.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		snap := mustRefresh(t, g)
		for _, page := range g.Claim(10) {
			g.Retry(page.Name, 0)
		}
		for _, page := range snap.Top(snap.Pages()) {
			if !(page.Score >= 0 && page.Score <= 1) {
				t.Fatalf("%+v", page)
			}
			g.Remove(page.Name)
		}
		if snap = mustRefresh(t, g); snap.Pages() != 0 || snap.Links() != 0 {
			t.Fatalf("%d pages and %d links outlast the removal of every page", snap.Pages(), snap.Links())
		}
	})
}
