package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/surferrank/surfer/ingest"
)

var (
	wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)
	shellWord    = regexp.MustCompile(`^[\w.:/@%+-]+$`)
)

// formatFlag writes a setting as it is typed: DenseIDs is --dense-ids.
func formatFlag(setting ingest.Setting) string {
	flag := "--" + strings.ToLower(wordBoundary.ReplaceAllString(setting.Option, "$1-$2"))
	switch {
	case setting.Value == "":
		return flag
	case shellWord.MatchString(setting.Value):
		return flag + " " + setting.Value
	}
	return flag + " '" + strings.ReplaceAll(setting.Value, "'", `'\''`) + "'"
}

// A flagError is an error whose message names flags instead of options.
type flagError struct {
	message string
	cause   error
}

func (e flagError) Error() string { return e.message }
func (e flagError) Unwrap() error { return e.cause }

// NameFlags rewrites the options in an [ingest.OptionError] as flags. It returns
// any other error unchanged.
func NameFlags(err error) error {
	if option, ok := errors.AsType[*ingest.OptionError](err); ok {
		return flagError{strings.Replace(err.Error(), option.Error(), option.Render(formatFlag), 1), err}
	}
	return err
}
