package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// GetResidentBytes returns the bytes that the process has in memory, mapped files included.
func GetResidentBytes() int64 {
	text, _ := os.ReadFile("/proc/self/statm")
	if fields := strings.Fields(string(text)); len(fields) > 1 {
		if pages, err := strconv.ParseInt(fields[1], 10, 64); err == nil {
			return pages * int64(os.Getpagesize())
		}
	}
	return getRuntimeBytes()
}

// GetAvailableBytes returns the bytes that the machine and its control groups allow the
// process, or 0 if that is unknown.
func GetAvailableBytes() int64 { return readAvailableBytes(os.DirFS("/")) }

func readAvailableBytes(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // an unreadable file sets no limit
		return string(text)
	}
	minLimit := int64(math.MaxInt64)
	applyLimit := func(number string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil && n > 0 {
			minLimit = min(minLimit, n*unit)
		}
	}
	if _, rest, found := strings.Cut(read("proc/meminfo"), "MemAvailable:"); found {
		kilobytes, _, _ := strings.Cut(rest, "kB")
		applyLimit(kilobytes, 1<<10)
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, files := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, files = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"} // cgroup v1
		} else if controllers != "" {
			continue
		}
		// The limits of ancestors also apply, and a container sees its own group as the root.
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			for _, file := range files {
				applyLimit(read(path.Join(mount, group, file)), 1)
			}
			if group == "/" {
				break
			}
		}
	}
	if minLimit > 1<<60 { // cgroup v1 reports "unlimited" as a huge number
		return 0
	}
	return minLimit
}
