// Package diag defines the typed errors of package ingest.
package diag

import (
	"errors"
	"fmt"
	"strings"
)

// A ParseError locates invalid input.
type ParseError struct {
	File string
	Line int64 // counted from 1, comments and blank lines included; 0 if the error concerns the whole file
	Err  error
}

func (e *ParseError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *ParseError) Unwrap() error { return e.Err }

// Errorf returns a [ParseError] with a formatted cause.
func Errorf(file string, line int64, format string, args ...any) error {
	return &ParseError{file, line, fmt.Errorf(format, args...)}
}

// Locate adds a file and a line to err, unless it is nil or already has them.
func Locate(file string, line int64, err error) error {
	if _, located := errors.AsType[*ParseError](err); located || err == nil {
		return err
	}
	return &ParseError{file, line, err}
}

// A Setting is the name of an options field and a value for it. Value is empty
// if the field is boolean or the caller must choose the value.
type Setting struct{ Option, Value string }

func (s Setting) String() string {
	if s.Value == "" {
		return s.Option
	}
	return fmt.Sprintf("%s=%q", s.Option, s.Value)
}

// A Remedy is a group of settings that resolves an error.
type Remedy struct {
	Settings []Setting
	Effect   string // when to choose it, or what it does: "to ignore weights"
}

// Set returns a remedy with one setting.
func Set(option, value, effect string) Remedy {
	return Remedy{[]Setting{{option, value}}, effect}
}

// An OptionError reports an option that does not fit the input, or input that
// needs an option to be read correctly.
type OptionError struct {
	Setting  // the rejected setting; zero if there is none
	Err      error
	Remedies []Remedy // alternatives
}

func (e *OptionError) Error() string { return e.Render(Setting.String) }

func (e *OptionError) Unwrap() error { return e.Err }

// Render returns the message, with each setting written by formatSetting.
func (e *OptionError) Render(formatSetting func(Setting) string) string {
	message, conjunction := e.Err.Error(), ": set "
	if e.Option != "" {
		message = formatSetting(e.Setting) + ": " + message
	}
	for _, remedy := range e.Remedies {
		var words []string
		for _, setting := range remedy.Settings {
			words = append(words, formatSetting(setting))
		}
		message += conjunction + strings.Join(append(words, remedy.Effect), " ")
		conjunction = ", or "
	}
	return message
}

// Suggest returns an [OptionError] that offers remedies for cause.
func Suggest(cause error, remedies ...Remedy) error {
	return &OptionError{Err: cause, Remedies: remedies}
}

// RejectOption returns an [OptionError] for a setting that does not fit the input.
func RejectOption(option, value, format string, args ...any) error {
	return &OptionError{Setting: Setting{option, value}, Err: fmt.Errorf(format, args...)}
}

// A FatalError ends a load even if bad lines are being skipped.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }
func (e FatalError) Unwrap() error { return e.Err }

// A ContradictionError reports that the first rows were not representative.
// Correction is what detection would have chosen had it seen the whole input.
type ContradictionError struct {
	*OptionError
	Correction Setting
}

func (e ContradictionError) Unwrap() error { return e.OptionError }

// Contradict returns a [ContradictionError] whose correction is remedy.
func Contradict(cause error, remedy Remedy) error {
	return ContradictionError{&OptionError{Err: cause, Remedies: []Remedy{remedy}}, remedy.Settings[0]}
}

// Quote quotes text for a message, truncating it if it is long.
func Quote[Text string | []byte](text Text) string {
	const maxLength = 80
	if len(text) > maxLength {
		return fmt.Sprintf("%q…", text[:maxLength])
	}
	return fmt.Sprintf("%q", text)
}
