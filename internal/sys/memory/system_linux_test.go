package memory

import (
	"testing"
	"testing/fstest"
)

func TestAvailableBytesIsSmallestLimit(t *testing.T) {
	const meminfo = "MemTotal:       9000 kB\nMemAvailable:    8000 kB\n"
	for expected, files := range map[int64]map[string]string{
		0:          {},
		8000 << 10: {"proc/meminfo": meminfo, "proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"},
		5000: {
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "7000\n", "sys/fs/cgroup/job/memory.max": "5000\n",
		},
		3000: {"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "7000\n", "sys/fs/cgroup/a/memory.high": "3000\n"},
		4000: {
			"proc/meminfo": meminfo, "proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1f\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n", "sys/fs/cgroup/x/memory.max": "1\n",
		},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if actual := readAvailableBytes(root); actual != expected {
			t.Errorf("actual %d, expected %d from %v", actual, expected, files)
		}
	}
}
