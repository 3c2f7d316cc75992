package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/ingest"
)

// Input is the one set of flags that say how to read a graph. An invalid value
// fails as the flags are parsed.
type Input struct {
	options                                         ingest.Options
	repeats, loops, redirects, canonicals, nofollow string
}

// InputFlags gives cmd the flags that say how to read a graph.
func InputFlags(cmd *cobra.Command) *Input {
	in := StoredFlags(cmd)
	addFlagGroup(cmd, readingFlags, func() { in.register(cmd) })
	return in
}

// StoredFlags is [InputFlags] for a command that reads only stored graphs.
func StoredFlags(cmd *cobra.Command) *Input {
	in := new(Input)
	addFlagGroup(cmd, commonFlags, func() {
		cmd.Flags().Var(sizeFlag{&in.options.Memory}, "memory", "stay within `SIZE`, such as 16GiB, by using the disk (default: what the machine allows)")
	})
	return in
}

func (in *Input) register(cmd *cobra.Command) {
	in.repeats, in.loops, in.redirects, in.canonicals, in.nofollow = "count", "keep", "follow", "follow", "drop"
	flags, options := cmd.Flags(), &in.options
	ChoiceFlag(cmd, &options.Format, "format", "input `FORMAT` (default: detected): "+strings.Trim(fmt.Sprint(ingest.Formats()), "[]"), ingest.Formats()...)
	DialectFlags(cmd, &options.Separator, &options.Header, &options.Quotes)
	ChoiceFlag(cmd, &options.Comments, "comments", "which lines that start with # or % are comments (default: detected)", ingest.AllComments, ingest.SpacedComments, ingest.NoComments)
	ChoiceFlag(cmd, &options.Decimal, "decimal", "decimal mark; the other may separate thousands (default: either)", ingest.PointDecimal, ingest.CommaDecimal)
	flags.StringVar(&options.Source, "source", "", "source `COLUMN`, by name or by number from 1")
	flags.StringVar(&options.Target, "target", "", "target `COLUMN`")
	flags.StringVar(&options.Weight, "weight", "", "weight `COLUMN`, or none")
	flags.StringArrayVar(&options.Nodes, "nodes", nil, "`FILE`, directory or sitemap that adds isolated nodes, or names for ids")
	flags.BoolVar(&options.DenseIDs, "dense-ids", false, "the nodes are 0 to the largest id")
	ChoiceFlag(cmd, &in.repeats, "repeats", "count each repeat of an edge, or only one", "count", "once")
	ChoiceFlag(cmd, &in.loops, "loops", "keep or drop self-loops", "keep", "drop")
	ChoiceFlag(cmd, &in.redirects, "redirects", "count a link to a redirected URL of a crawl for its target", "follow", "ignore")
	ChoiceFlag(cmd, &in.canonicals, "canonicals", "count a link to a non-canonical URL of a crawl for the canonical one", "follow", "ignore")
	ChoiceFlag(cmd, &in.nofollow, "nofollow", "drop or keep the nofollow, ugc and sponsored links of a crawl", "drop", "keep")
	flags.IntVar(&options.Namespace, "namespace", 0, "read the pages in namespace `N` of a MediaWiki dump (default: 0, the articles)")
	flags.BoolVar(&options.Undirected, "undirected", false, "add each edge in both directions")
	flags.BoolVar(&options.Transpose, "transpose", false, "reverse the direction of every edge")
	flags.BoolVar(&options.ReverseHosts, "reverse-hosts", false, "convert reversed host names (com.example.www) to www.example.com")
	ChoiceFlag(cmd, &options.Group, "group", "aggregate URLs by host or registrable domain", ingest.ByHost, ingest.ByDomain)
	flags.BoolVar(&options.PrivateSuffixes, "private-suffixes", false, "with --group domain, make x.blogspot.com a domain of its own")
	flags.BoolVar(&options.SkipBadLines, "skip-bad-lines", false, "count invalid lines or WARC records instead of failing, up to a tenth of the input")
}

// DialectFlags gives cmd --separator, --header and --quotes.
func DialectFlags(cmd *cobra.Command, separator *ingest.Separator, header *ingest.Header, quotes *ingest.Quotes) {
	ChoiceFlag(cmd, separator, "separator", "column `DELIMITER` (default: detected): "+strings.Trim(fmt.Sprint(ingest.Separators()), "[]"), ingest.Separators()...)
	ChoiceFlag(cmd, header, "header", "whether the first row names the columns (default: detected)", ingest.HasHeader, ingest.NoHeader)
	ChoiceFlag(cmd, quotes, "quotes", "how a quote inside quotes is escaped, or none for no quoting (default: detected)", ingest.CSVQuotes, ingest.BackslashQuotes, ingest.NoQuotes)
}

// Options returns the options that the flags set. [Run.Load] adds the rest.
func (in *Input) Options() ingest.Options {
	options := in.options
	options.DropRepeats, options.DropLoops = in.repeats == "once", in.loops == "drop"
	options.IgnoreRedirects, options.IgnoreCanonicals = in.redirects == "ignore", in.canonicals == "ignore"
	options.KeepNofollow = in.nofollow == "keep"
	return options
}

// ChoiceFlag adds a flag that takes one of a few words, with shell completion.
// Its default is the current *value.
func ChoiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, allowed ...T) {
	c := &choice[T]{value: value}
	for _, word := range allowed {
		c.words = append(c.words, string(word))
	}
	cmd.Flags().Var(c, name, usage)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp))
}

type choice[T ~string] struct {
	value *T
	words []string
}

func (c *choice[T]) String() string { return string(*c.value) }
func (c *choice[T]) Type() string   { return strings.Join(c.words, "|") }

func (c *choice[T]) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("expected one of %s", strings.Join(c.words, ", "))
	}
	*c.value = T(word)
	return nil
}
