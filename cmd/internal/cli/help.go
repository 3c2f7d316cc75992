package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The flag groups of --help, in order. An annotation records each flag's group.
const (
	ownFlags     = "Flags"
	chainFlags   = "Defining the chain"
	readingFlags = "Reading the graph"
	commonFlags  = "Every command"

	headingKey  = "heading"
	flagPageKey = "flag-page" // annotates a command with the help topic that lists its shared flags
)

// addFlagGroup lists the flags that add defines on cmd under a heading.
func addFlagGroup(cmd *cobra.Command, heading string, add func()) {
	cmd.Flags().SortFlags = false
	existing := map[string]bool{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { existing[f.Name] = true })
	add()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !existing[f.Name] {
			_ = cmd.Flags().SetAnnotation(f.Name, headingKey, []string{heading}) // the flag exists
		}
	})
}

// AddChainFlagGroup lists the flags that add defines on cmd as those that define a chain.
func AddChainFlagGroup(cmd *cobra.Command, add func()) { addFlagGroup(cmd, chainFlags, add) }

// AddFlagPage adds the help topic "flags" to group, and returns group. The page lists the
// flag groups of the subcommand named example. The help of each subcommand that reads a
// graph then lists only its own flags, and refers to the page.
func AddFlagPage(group *cobra.Command, example string) *cobra.Command {
	page := &cobra.Command{Use: "flags", Short: "The flags that the commands on a file share"}
	for _, cmd := range group.Commands() {
		if cmd.Flags().Lookup("format") != nil {
			cmd.Annotations = map[string]string{flagPageKey: page.Name()}
		}
		if cmd.Name() == example {
			page.SetHelpFunc(func(page *cobra.Command, _ []string) {
				_, _ = io.WriteString(page.OutOrStdout(), page.Short+".\n\n"+formatFlagGroups(cmd.Flags(), chainFlags, readingFlags, commonFlags))
			})
		}
	}
	group.AddCommand(page)
	return group
}

// enableFlagGroups makes the help of root and its children list flags by heading.
func enableFlagGroups(root *cobra.Command) {
	cobra.AddTemplateFunc("flagHelp", formatFlagHelp)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Flags:\n{{.LocalFlags.FlagUsages", "{{flagHelp .", 1))
}

func formatFlagHelp(cmd *cobra.Command) string {
	if page := cmd.Annotations[flagPageKey]; page != "" {
		return formatFlagGroups(cmd.LocalFlags(), ownFlags) + "\nFor -o, the input options and the other shared flags, see '" + cmd.Parent().CommandPath() + " " + page + "'."
	}
	return formatFlagGroups(cmd.LocalFlags(), ownFlags, chainFlags, readingFlags, commonFlags)
}

func formatFlagGroups(flags *pflag.FlagSet, headings ...string) string {
	const width, longestValue = 100, 14
	var sections []string
	for _, heading := range headings {
		section := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		section.SortFlags = false
		flags.VisitAll(func(f *pflag.Flag) {
			if append(f.Annotations[headingKey], ownFlags)[0] != heading {
				return
			}
			display := *f
			if value, _ := pflag.UnquoteUsage(f); len(value) > longestValue && strings.Contains(value, "|") {
				display.Usage += "; `NAME` is one of " + strings.ReplaceAll(value, "|", ", ")
			}
			section.AddFlag(&display)
		})
		if section.HasAvailableFlags() {
			sections = append(sections, heading+":\n"+section.FlagUsagesWrapped(width))
		}
	}
	return strings.Join(sections, "\n")
}
