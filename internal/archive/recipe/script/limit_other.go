//go:build !linux

package script

import "os"

func executable() (string, error) { return os.Executable() }

// limitAddressSpace leaves the limit to watch, for only Linux enforces one.
func limitAddressSpace(int64) {}
