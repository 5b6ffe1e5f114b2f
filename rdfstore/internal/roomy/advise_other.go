//go:build !linux

package roomy

func adviseHugePages([]byte) {}
