package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove splab's caches and leftovers, and nothing else",
		Long: `Remove cached servers and builds, the images that splab derived, and the clusters and
containers that killed runs left. Saved runs stay, and so does whatever a running splab may use.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return lab.Clean(cmd.Context(), os.Stdout) },
	}
}
