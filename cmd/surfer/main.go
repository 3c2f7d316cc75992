// Command surfer ranks link graphs and analyses the Markov chains behind them.
package main

import (
	"os"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/cmd/internal/command"
)

func main() {
	os.Exit(cli.Main(command.NewRoot()))
}
