package source

import (
	"errors"
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/project/tree"
)

// InputError is wrong usage or configuration. Any other error means "could not read".
type InputError struct {
	Place // empty for a fault in the command line; without a line for one in a whole file
	Cause string
}

func (e *InputError) Error() string {
	switch {
	case e.File == "":
		return e.Cause
	case e.Line == 0:
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

func inputf(at Place, format string, args ...any) error {
	return &InputError{Place: at, Cause: fmt.Sprintf(format, args...)}
}

// placed gives a place to an error from another package. One that the input causes becomes an *InputError.
func placed(at Place, err error) error {
	if refusal, ok := errors.AsType[tree.Refusal](err); ok {
		return inputf(at, "%s", refusal)
	}
	if fault, ok := errors.AsType[*config.Fault](err); ok {
		return inputf(Place{at.File, fault.Line}, "%s", fault.Cause)
	}
	if err == nil || at.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", at.File, err)
}
