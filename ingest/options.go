package ingest

import (
	"errors"
	"io"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// Options says how files become a graph. Whatever is empty is detected.
type Options struct {
	graph.BuildOptions

	Format    Format
	Separator Separator
	Header    Header
	Quotes    Quotes
	Comments  Comments
	Decimal   Decimal

	// Source, Target and Weight choose columns by name or by number, from 1.
	// A Weight of [NoWeight] makes the graph unweighted.
	Source, Target, Weight string

	Nodes           []string // files or directories that list nodes, or give names to ids
	DenseIDs        bool     // the nodes are 0 to the largest id
	ReverseHosts    bool     // convert names like com.example.www to www.example.com
	Group           Group    // aggregate URLs by host or registrable domain
	PrivateSuffixes bool     // with [ByDomain], x.blogspot.com is its own domain
	SkipBadLines    bool     // count invalid lines instead of failing, up to a limit

	// By default, a link to a redirected or non-canonical URL of a crawl counts
	// for the URL that it stands for.
	IgnoreRedirects, IgnoreCanonicals bool
	// KeepNofollow treats the nofollow, ugc and sponsored links of a crawl like any other.
	KeepNofollow bool
	// Namespace selects the pages of a [MediaWiki] dump; 0 is the articles.
	Namespace int

	// Chain says that the graph is a Markov chain. A small square of integers that
	// could be a matrix of counts is then an error, unless Format is set. A dense matrix
	// with a negative diagonal is a generator, and sets [Summary.Rates].
	Chain bool

	Stdin    io.Reader      // what the path "-" reads; nil means os.Stdin
	Progress func(Progress) // called during reading, never from two goroutines at once
	OnLink   func(Link)     // called for each hyperlink of a crawl, from several goroutines at once
	OnAlias  func(Alias)    // called after reading for each distinct alias of a crawl, by name and then by precedence
	// OnPage is called for each URL that a [WARC] file captures, with the HTTP status code of its
	// latest capture, and for the target of each alias in a crawl export, from several goroutines
	// at once. url is valid only during the call.
	OnPage func(url []byte, status int)

	blockSize int // for tests
}

// NoWeight is the [Options.Weight] that ignores weights.
const NoWeight = schema.NoWeight

// Separator names a column delimiter.
type Separator = schema.Separator

// The separators.
const (
	Tab       Separator = "tab"
	SOH       Separator = "soh" // \x01, Hive's default
	Semicolon Separator = "semicolon"
	Comma     Separator = "comma"
	Pipe      Separator = "pipe"
	Arrow     Separator = "arrow" // > or ->; detected only in sequences
	Space     Separator = "space" // any run of spaces and tabs
)

// Separators lists every [Separator]. If two fit a file, the earlier is chosen.
func Separators() (separators []Separator) {
	for _, delimiter := range schema.Delimiters {
		separators = append(separators, delimiter.Name)
	}
	return separators
}

// Header says whether the first row of a table names its columns.
type Header = schema.Header

// The values of [Header].
const (
	HasHeader = schema.HasHeader
	NoHeader  = schema.NoHeader
)

// Quotes is a rule for quotation marks.
type Quotes = scan.Quotes

// The values of [Quotes].
const (
	CSVQuotes       = scan.CSVQuotes       // "" inside quotes is a quote
	BackslashQuotes = scan.BackslashQuotes // so is \", as Spark writes it
	NoQuotes        = scan.NoQuotes        // quotes are part of names
)

// Comments says which lines that start with # or % are comments.
type Comments = scan.Comments

// The values of [Comments].
const (
	AllComments    = scan.AllComments
	SpacedComments = scan.SpacedComments // only if a space, another marker or nothing follows
	NoComments     = scan.NoComments
)

// Decimal names the decimal mark. The other mark may then separate thousands.
type Decimal = scan.Decimal

// The values of [Decimal].
const (
	PointDecimal = scan.PointDecimal
	CommaDecimal = scan.CommaDecimal
)

// Group names a way to aggregate URLs.
type Group = sink.Group

// The ways to aggregate https://blog.example.co.uk/a.
const (
	ByHost   = sink.ByHost   // blog.example.co.uk
	ByDomain = sink.ByDomain // example.co.uk
)

type (
	// A Link is a hyperlink of a crawl, before aliases are resolved. Its fields are
	// Source, Target and Anchor, valid only during the call; Nofollow; and Status, the HTTP
	// status code of the target or 0.
	Link = sink.Link
	// An Alias says that the URL Name stands for the URL Target, and has a Kind.
	Alias = sink.Alias
	// AliasKind is [Redirect] or [Canonical].
	AliasKind = sink.AliasKind
)

// The values of [AliasKind].
const (
	Redirect  = sink.Redirect
	Canonical = sink.Canonical
)

type (
	// A ParseError locates invalid input by its fields File and Line, and wraps
	// the cause Err. Line counts from 1, and is 0 if the whole file is concerned.
	//
	//	web.tsv:1042: weight "12x": expected a finite number >= 0
	ParseError = diag.ParseError
	// An OptionError reports a rejected [Setting], or lists the Remedies for input
	// that can be read in several ways. Its method Render lets a front end write
	// the settings in its own syntax.
	OptionError = diag.OptionError
	// A Remedy is a list of Settings, and their Effect.
	Remedy = diag.Remedy
	// A Setting is the name of a field of the options (Option), and a Value for it.
	Setting = diag.Setting
)

func (o *Options) validate() error {
	return errors.Join(
		validateChoice("Format", o.Format, Formats()...),
		validateChoice("Separator", o.Separator, Separators()...),
		validateChoice("Header", o.Header, HasHeader, NoHeader),
		validateChoice("Quotes", o.Quotes, CSVQuotes, BackslashQuotes, NoQuotes),
		validateChoice("Comments", o.Comments, AllComments, SpacedComments, NoComments),
		validateChoice("Decimal", o.Decimal, PointDecimal, CommaDecimal),
		validateChoice("Group", o.Group, ByHost, ByDomain))
}

func validateChoice[T ~string](option string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return diag.RejectOption(option, string(value), "expected one of %q", allowed)
}

// ResolveAliasChains maps each alias to the end of its chain, given the aliases by name, as
// [Load] does. A cycle resolves to its smallest name that does not redirect, or else to its smallest name.
func ResolveAliasChains(aliases map[string]Alias) map[string]string {
	return sink.ResolveChains(aliases)
}
