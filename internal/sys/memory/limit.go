package memory

import (
	"fmt"
	"math"
	"runtime/metrics"
)

// BaselineBytes returns the memory that a plan reserves for the program and its buffers.
func BaselineBytes(threads int) int64 { return 32<<20 + int64(threads)*(4<<20) }

// UsableBytes returns the part of a limit that a plan may fill. The rest absorbs
// garbage, and the rounding of arrays to huge pages.
func UsableBytes(limit int64) int64 { return limit - limit/16 }

// A LimitError reports a job that does not fit in its memory limit.
type LimitError struct {
	Job           string // such as "ranking the graph"
	RequiredBytes int64  // a sufficient limit
	LimitBytes    int64
}

// NewLimitError returns the error for a job whose plan needs the given bytes.
func NewLimitError(job string, bytes, limit int64) error {
	return &LimitError{Job: job, RequiredBytes: bytes + bytes/15 + 1, LimitBytes: limit}
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s needs about %s of memory, but the limit is %s", e.Job, FormatSize(e.RequiredBytes), FormatSize(e.LimitBytes))
}

// FormatSize formats a byte count in MiB or GiB, rounded up.
func FormatSize(bytes int64) string {
	switch size := float64(bytes); {
	case bytes >= 2<<30:
		return fmt.Sprintf("%v GiB", math.Ceil(10*size/(1<<30))/10)
	case bytes >= 1<<20:
		return fmt.Sprintf("%v MiB", math.Ceil(size/(1<<20)))
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// getRuntimeBytes returns the bytes that the Go runtime has obtained from the system.
func getRuntimeBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
