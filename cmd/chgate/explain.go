package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"chgate/docs"
	"chgate/internal/project/config"
	"chgate/internal/rules"
)

func newExplain() *cobra.Command {
	var names []string
	for _, rule := range rules.All {
		names = append(names, rule.Name)
	}
	return &cobra.Command{
		Use:       "explain [RULE]",
		Short:     "Show a rule's page, or list the rules",
		Example:   "  chgate explain\n  chgate explain position-reset",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listRules(cmd.OutOrStdout())
			}
			// A finding shows its rule in brackets, and people paste those too.
			name := strings.ToLower(strings.Trim(args[0], "[]"))
			index := slices.Index(names, name)
			if index < 0 {
				return usagef("%w", config.Unknown("rule", name, names))
			}
			page, err := docs.Rules.ReadFile("rules/" + name + ".md")
			if err != nil {
				return err
			}
			page = pageMarker.ReplaceAll(page, nil)
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n## How to accept it\n\n%s", page, rules.All[index].HowToAccept())
			return err
		},
	}
}

// pageMarker matches the comments around a page's generated example.
var pageMarker = regexp.MustCompile(`(?m)^<!--.*-->\r?\n`)

func listRules(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RULE\tDEFAULT\tFIRES WHEN")
	for _, level := range []config.Level{config.Error, config.Warning, config.Notice} {
		for _, rule := range rules.All {
			if rule.Level == level {
				fmt.Fprintf(table, "%s\t%s\t%s\n", rule.Name, rule.Level, rule.Summary)
			}
		}
	}
	return table.Flush()
}
