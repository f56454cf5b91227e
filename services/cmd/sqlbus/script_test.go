package main

import (
	"slices"
	"strings"
	"testing"
)

func TestScriptsAreCutAsTheMySQLClientCutsThem(t *testing.T) {
	for text, want := range map[string][]string{
		"select 1; select 2;\r\nselect 3":                        {"select 1", "select 2", "select 3"},
		"\ufeffselect 3; -- it's; a comment\n# and;\n":           {"select 3"},
		"select 'a;\nb\\';', \"c;\", `d;`, 'e'';';\n/* x;\n */;": {"select 'a;\nb\\';', \"c;\", `d;`, 'e'';'"},
		"select 1--1;;": {"select 1--1"},
		"delimiter //\nbegin a; b; end//\nDELIMITER ;\nc;": {"begin a; b; end", "c"},
	} {
		var got []string
		err := runScript(strings.NewReader(text), false, func(statement string) error {
			got = append(got, statement)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}
