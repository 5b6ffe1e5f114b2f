package hugepage

import "syscall"

// A large allocation starts at a page. The advice fails only where there are no huge pages.
func adviseHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
