package types

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Mismatch returns nil when a and b have the same wire layout and field names, and otherwise an error
// that names the first difference. It ignores struct names, bounds, keys and the case of names. An enum
// matches int32, a char uint8 and a time int64, so that a Go struct can stand for an IDL type. Whether
// the outermost struct is final or appendable does not matter either, since each payload says so.
func Mismatch(a, b *Type) error { return mismatch(a, b, "") }

func mismatch(a, b *Type, path string) error {
	switch {
	case wireKind(a.Kind) != wireKind(b.Kind):
		return differs(path, a.Kind, b.Kind)
	case a.Kind == Array && a.Length != b.Length:
		return differs(path, fmt.Sprintf("an array of %d", a.Length), fmt.Sprintf("an array of %d", b.Length))
	case a.Bits != b.Bits:
		return differs(path, fmt.Sprintf("%d bits wide", cmp.Or(a.Bits, 32)), fmt.Sprintf("%d bits wide", cmp.Or(b.Bits, 32)))
	case a.Masks != b.Masks:
		words := map[bool]string{true: "a bit mask", false: "an integer"}
		return differs(path+"[]", words[a.Masks], words[b.Masks])
	case a.Elem != nil:
		return mismatch(a.Elem, b.Elem, path+"[]")
	case a.Extensibility != b.Extensibility && (path != "" || max(a.Extensibility, b.Extensibility) == Mutable):
		return differs(path, a.Extensibility, b.Extensibility)
	case a.Kind == Union:
		if err := mismatch(a.Discriminator, b.Discriminator, path); err != nil {
			return err
		}
	}
	if path != "" {
		path += "."
	}
	return fieldsMismatch(a.Fields, b.Fields, path)
}

func fieldsMismatch(a, b []Field, prefix string) error {
	for i := range min(len(a), len(b)) {
		path := prefix + a[i].Name
		if !strings.EqualFold(a[i].Name, b[i].Name) {
			return differs(path, "named "+a[i].Name, "named "+b[i].Name)
		}
		if a[i].Optional != b[i].Optional {
			words := map[bool]string{true: "optional", false: "required"}
			return differs(path, words[a[i].Optional], words[b[i].Optional])
		}
		if a[i].ID != b[i].ID {
			return differs(path, fmt.Sprint("member ", a[i].ID), fmt.Sprint("member ", b[i].ID))
		}
		if x, y := a[i].selectors(), b[i].selectors(); x != y {
			return differs(path, x, y)
		}
		if err := mismatch(a[i].Type, b[i].Type, path); err != nil {
			return err
		}
	}
	switch {
	case len(a) > len(b):
		return differs(prefix+a[len(b)].Name, "present", "missing")
	case len(a) < len(b):
		return differs(prefix+b[len(a)].Name, "missing", "present")
	}
	return nil
}

// selectors describes the cases of a union's field, in whatever order they were given.
func (f Field) selectors() string {
	text := fmt.Sprint("case ", slices.Sorted(slices.Values(f.Cases)))
	if f.Default {
		text += " or the default"
	}
	return text
}

func wireKind(k Kind) Kind {
	switch k {
	case Enum:
		return Int32
	case Char:
		return Uint8
	case Time:
		return Int64
	default:
		return k
	}
}

func differs(path string, a, b any) error {
	subject := "field " + path
	if path == "" {
		subject = "the value"
	}
	return fmt.Errorf("%s is %v in one type and %v in the other", subject, a, b)
}
