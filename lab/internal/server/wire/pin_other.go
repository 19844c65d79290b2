//go:build !linux

package wire

import "errors"

// FreeCPU returns a CPU to Pin to. Only a relay can pin here, and its machine's
// first CPU is the one that is sure to exist.
func FreeCPU() int { return 0 }

func pin(int, int) error { return errors.ErrUnsupported }

func pinThread(int) (undo func()) { return func() {} }
