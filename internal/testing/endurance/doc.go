// Package endurance has only tests, of real lodestone processes under duress:
// killed, run for long, short of disk or files, and fed more than their limits.
// docs/durability.md says what they show. They run on Linux.
package endurance
