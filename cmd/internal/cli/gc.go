package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// initialGCPercent raises the heap size of the first garbage collection from 4 to 128 MiB.
const initialGCPercent = 3200

// minPostponingMemory is the smallest memory limit in which that much garbage is negligible.
const minPostponingMemory = 2 << 30

// postponeFirstCollection saves a short run the several collections that a growing heap
// triggers, which find little garbage. It does nothing if the user has set GOGC.
var postponeFirstCollection = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" {
		return
	}
	percent := debug.SetGCPercent(initialGCPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, percent)
})
