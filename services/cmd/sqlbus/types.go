package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func typesCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "types", Short: "List and add the types of writers that do not tell theirs", Args: cobra.NoArgs,
		Example: "  sqlbus types add ~/ros2_ws/src\n  sqlbus types show sensor_msgs/Imu",
	}
	format := cli.FormatFlag(c)
	all := c.Flags().Bool("all", false, "also list the built-in types and those of a sourced ROS installation")
	c.RunE = func(c *cobra.Command, _ []string) error {
		known, err := openCatalog(flags)
		if err != nil {
			return err
		}
		unlisted := map[catalog.Source]int{}
		out := newListing(c.OutOrStdout(), *format, "type", "source", "file", "problem")
		for _, e := range known.List() {
			if !*all && (e.Source == catalog.BuiltIn || e.Source == catalog.Installed) {
				unlisted[e.Source]++
				continue
			}
			problem := ""
			if _, err := known.Type(e.Name); err != nil {
				problem = err.Error()
			}
			out.row(e.Name, e.Source, e.Place, problem)
		}
		if err := out.close(); err != nil || *all {
			return err
		}
		c.PrintErrf("--all also lists %d built-in types and %d from a sourced ROS installation\n", unlisted[catalog.BuiltIn], unlisted[catalog.Installed])
		return nil
	}
	c.AddCommand(typesShowCommand(flags), typesAddCommand(flags), typesRemoveCommand(flags))
	return c
}

func openCatalog(flags *cli.Flags) (*catalog.Catalog, error) {
	config, err := flags.Config()
	if err != nil {
		return nil, err
	}
	return catalog.Open(config)
}

func typesShowCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "show NAME", Short: "Print a type's fields", Args: cli.Args(1, 1),
		Example: "  sqlbus types show sensor_msgs/Imu",
	}
	format := cli.FormatFlag(c)
	asIDL := c.Flags().Bool("idl", false, "print self-contained IDL")
	c.MarkFlagsMutuallyExclusive("idl", "format")
	c.RunE = func(c *cobra.Command, args []string) error {
		known, err := openCatalog(flags)
		if err != nil {
			return err
		}
		t, err := known.Type(args[0])
		if err != nil {
			return err
		}
		if *asIDL {
			_, err := fmt.Fprint(c.OutOrStdout(), idl.Format(t))
			return err
		}
		out := newListing(c.OutOrStdout(), *format, "field", "type", "note")
		listFields(out, "", t)
		return out.close()
	}
	return c
}

// listFields gives a row to each field, and to those within it, with paths such as poses[].position.x.
func listFields(out *listing, path string, t *types.Type) {
	for _, f := range t.Fields {
		note := ""
		if f.Key {
			note = "key"
		} else if f.Optional {
			note = "optional"
		}
		out.row(path+f.Name, spell(f.Type), note)
		inner, name := f.Type, path+f.Name
		for inner.Elem != nil {
			inner, name = inner.Elem, name+"[]"
		}
		listFields(out, name+".", inner)
	}
}

// spell writes a type as a .msg file would.
func spell(t *types.Type) string {
	var brackets strings.Builder
	for ; t.Elem != nil; t = t.Elem {
		switch {
		case t.Kind == types.Array:
			fmt.Fprintf(&brackets, "[%d]", t.Length)
		case t.Length > 0:
			fmt.Fprintf(&brackets, "[<=%d]", t.Length)
		default:
			brackets.WriteString("[]")
		}
	}
	name := t.Kind.String()
	if t.Name != "" {
		name = ros.ShownType(t.Name)
	} else if t.Length > 0 {
		name = fmt.Sprintf("%s<=%d", name, t.Length)
	}
	return name + brackets.String()
}

func typesAddCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "add FILE|FOLDER...", Short: "Store the types of .msg, .action and .idl files for the recorder", Args: cli.Args(1, math.MaxInt),
		Example: "  sqlbus types add ~/ros2_ws/src\n  sqlbus types add --package rover_msgs Wheel.msg",
	}
	pkg := c.Flags().String("package", "", "the ROS package's `name`, for files outside their package's folder")
	c.RunE = func(c *cobra.Command, paths []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		done, err := catalog.Add(config, paths, *pkg)
		refused := 0
		for _, a := range done {
			verb := "added"
			if a.Replaced {
				verb = "replaced"
			}
			if a.Refusal != nil {
				refused++
				c.PrintErrln(render.Printable(fmt.Sprintf("left out %s: %v", a.Name, a.Refusal)))
			} else if _, err := fmt.Fprintln(c.OutOrStdout(), verb, render.Printable(a.Name)); err != nil {
				return err
			}
		}
		if err == nil && refused > 0 {
			return fmt.Errorf("stored %d of %d types", len(done)-refused, len(done))
		}
		return err
	}
	return c
}

func typesRemoveCommand(flags *cli.Flags) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Forget a type that was added; its table stays", Args: cli.Args(1, 1),
		Example: "  sqlbus types remove rover_msgs/Wheel",
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := flags.Config()
			if err != nil {
				return err
			}
			return catalog.Remove(config, args[0])
		},
	}
}
