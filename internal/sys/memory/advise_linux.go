package memory

import "syscall"

// Advice is only a hint: the memory works the same if the kernel declines it.

func adviseHuge(b []byte)     { _ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) }
func adviseUnneeded(b []byte) { _ = syscall.Madvise(b, syscall.MADV_DONTNEED) }
