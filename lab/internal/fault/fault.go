// Package fault tells mistakes in what the user gave apart from other failures.
package fault

import (
	"errors"
	"fmt"
)

// ErrInput matches, through errors.Is, every error marked by Input.
var ErrInput = errors.New("bad usage or input")

type inputError struct{ error }

func (e inputError) Unwrap() error        { return e.error }
func (e inputError) Is(target error) bool { return target == ErrInput }

// Input marks err as bad usage or input, and keeps its message. Nil stays nil.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// Inputf is Input(fmt.Errorf(format, args...)).
func Inputf(format string, args ...any) error {
	return Input(fmt.Errorf(format, args...))
}
