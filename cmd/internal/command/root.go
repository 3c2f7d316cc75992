// Package command defines the commands of surfer, one in each file.
package command

import (
	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/cmd/internal/command/chain"
)

// NewRoot returns the surfer command with all its subcommands.
func NewRoot() *cobra.Command {
	return cli.NewGroup(&cobra.Command{
		Use:   "surfer",
		Short: "Rank link graphs, with a proved error bound, and analyse their Markov chains",
		Example: `  surfer rank links.tsv.gz --top 10
  surfer rank parts/ -o scores.parquet`,
	},
		cli.NewRankCommand(cli.LoadLocal, cli.InputFlags),
		newPPRCommand(),
		newExplainCommand(),
		newHarmonicCommand(),
		newAuditCommand(),
		newVerifyCommand(),
		newInfoCommand(),
		newGenerateCommand(),
		newConvertCommand(),
		newSweepCommand(),
		newCompareCommand(),
		chain.NewCommand(),
	)
}
