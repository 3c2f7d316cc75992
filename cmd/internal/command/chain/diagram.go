package chain

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
)

func newDiagramCommand() *cobra.Command {
	f := newChainFlags("diagram", "Draw the transition diagram, with its classes marked",
		"The output is in Graphviz's DOT language; .svg, .png and .pdf require Graphviz's dot\nprogram. A large chain is drawn as its condensation, with a node for each class.",
		"weather.tsv -o weather.dot", "game.tsv -o game.svg")
	maxNodes := f.cmd.Flags().Int("max-nodes", 50, "draw the condensation above `N` states, and merge all but the N largest classes")
	var imageFormat string
	register := func(cmd *cobra.Command, work func(*cli.Run, []string) error) *cobra.Command {
		return cli.RegisterRaw(cmd, "write the diagram to `FILE`: .dot, .gv, .svg, .png or .pdf", work)
	}
	return f.withMinimum("max-nodes", 1).withCheck(func(r *cli.Run) error {
		switch extension := strings.ToLower(filepath.Ext(r.OutputPath)); extension {
		case "", ".dot", ".gv":
		case ".svg", ".png", ".pdf":
			imageFormat = extension[1:]
			if _, err := exec.LookPath("dot"); err != nil {
				return fmt.Errorf("-o %s: install Graphviz, or write a .dot file: %w", r.OutputPath, err)
			}
		default:
			return cli.Usagef("-o %s: expected a name that ends in .dot, .gv, .svg, .png or .pdf", r.OutputPath)
		}
		return nil
	}).buildCommand(register, func(c *chainRun) error {
		document, err := c.Diagram(c.Ctx, *maxNodes)
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		if c.names.Len() > *maxNodes {
			c.Notef("drew the condensation, since the states exceed --max-nodes %d", *maxNodes)
		}
		if imageFormat == "" {
			_, err = c.Output().Write(document)
			return err
		}
		var stderr strings.Builder
		dot := exec.CommandContext(c.Ctx, "dot", "-T"+imageFormat)
		dot.Stdin, dot.Stdout, dot.Stderr = bytes.NewReader(document), c.Output(), &stderr
		if err := dot.Run(); err != nil {
			return fmt.Errorf("dot -T%s: %w: %s", imageFormat, err, strings.TrimSpace(stderr.String()))
		}
		return nil
	})
}
