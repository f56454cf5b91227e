package idl

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var spellings = map[types.Kind]string{
	types.Bool: "boolean", types.Char: "char", types.String: "string", types.Float32: "float", types.Float64: "double",
	types.Int8: "int8", types.Int16: "int16", types.Int32: "int32", types.Int64: "int64", types.Time: "int64",
	types.Uint8: "uint8", types.Uint16: "uint16", types.Uint32: "uint32", types.Uint64: "uint64",
	types.WideChar: "wchar", types.WideString: "wstring",
}

// Format writes self-contained IDL whose last struct is t.
func Format(t *types.Type) string {
	f := formatter{names: namespace{}, declared: map[string][]declaration{}}
	// The outermost struct keeps its own name even when a nested one shares it.
	f.declare(t, f.names.scoped(t.Name))
	return f.out.String()
}

type formatter struct {
	out      strings.Builder
	names    namespace
	declared map[string][]declaration // by the types' own names, which need not be unique
}

type declaration struct {
	typ       *types.Type
	reference string
}

// reference gives the text that names t, after writing the declarations that it needs.
func (f *formatter) reference(t *types.Type) string {
	switch t.Kind {
	case types.Sequence:
		elem := f.element(t)
		if t.Length > 0 {
			return fmt.Sprintf("sequence<%s, %d>", elem, t.Length)
		}
		if strings.HasSuffix(elem, ">") {
			elem += " " // other parsers read ">>" as a shift
		}
		return "sequence<" + elem + ">"
	case types.Struct, types.Union, types.Enum, types.Array:
		for _, d := range f.declared[t.Name] {
			if reflect.DeepEqual(d.typ, t) {
				return d.reference
			}
		}
		return f.declare(t, f.names.scoped(t.Name))
	default:
		if t.Length > 0 {
			return fmt.Sprintf("%s<%d>", spellings[t.Kind], t.Length)
		}
		return spellings[t.Kind]
	}
}

func (f *formatter) declare(t *types.Type, name identifier) string {
	var text string
	switch t.Kind {
	case types.Struct:
		text = fmt.Sprintf("%s@%s struct %s {\n%s};", name.annotation, t.Extensibility, name.local, f.fields(t))
	case types.Union:
		text = fmt.Sprintf("%s@%s union %s switch (%s) {\n%s};", name.annotation, t.Extensibility, name.local, f.reference(t.Discriminator), f.fields(t))
	case types.Enum:
		text = fmt.Sprintf("%senum %s { %s };", name.annotation, name.local, f.labels(t, name))
		if t.Bits > 0 {
			text = fmt.Sprintf("@bit_bound(%d) %s", t.Bits, text)
		}
	default:
		// An array inside a sequence has no syntax of its own.
		text = fmt.Sprintf("typedef %s;", f.declarator(t, name.local))
	}
	for _, module := range slices.Backward(name.modules) {
		text = fmt.Sprintf("module %s { %s };", module, text)
	}
	f.out.WriteString(text + "\n")
	reference := "::" + strings.Join(append(name.modules, name.local), "::")
	f.declared[t.Name] = append(f.declared[t.Name], declaration{t, reference})
	return reference
}

func (f *formatter) fields(t *types.Type) string {
	var out strings.Builder
	names := namespace{}
	for _, field := range t.Fields {
		name := names.plain("", field.Name)
		out.WriteString("  " + caseLabels(t.Discriminator, field) + name.annotation)
		if t.Extensibility == types.Mutable {
			fmt.Fprintf(&out, "@id(%d) ", field.ID)
		}
		if field.Key {
			out.WriteString("@key ")
		}
		if field.Optional {
			out.WriteString("@optional ")
		}
		innermost := field.Type
		for innermost.Elem != nil {
			innermost = innermost.Elem
		}
		if innermost.Kind == types.Time {
			out.WriteString("@" + timeAnnotation + " ")
		}
		out.WriteString(f.declarator(field.Type, name.local) + ";\n")
	}
	return out.String()
}

func caseLabels(discriminator *types.Type, field types.Field) string {
	var out strings.Builder
	for _, value := range field.Cases {
		switch kind := discriminator.Kind; {
		case kind == types.Bool && (value == 0 || value == 1):
			fmt.Fprintf(&out, "case %s: ", [...]string{"FALSE", "TRUE"}[value])
		case kind == types.Char && value == int64(byte(value)):
			fmt.Fprintf(&out, `case '\x%02x': `, value)
		case kind == types.Uint64:
			fmt.Fprintf(&out, "case %d: ", uint64(value))
		default:
			fmt.Fprintf(&out, "case %d: ", value)
		}
	}
	if field.Default {
		out.WriteString("default: ")
	}
	return out.String()
}

func (f *formatter) declarator(t *types.Type, name string) string {
	if t.Kind != types.Array {
		return f.reference(t) + " " + name
	}
	if name += fmt.Sprintf("[%d]", t.Length); t.Elem.Kind == types.Array {
		return f.declarator(t.Elem, name)
	}
	return f.element(t) + " " + name
}

// element names a collection's element. A bit mask's own name and flags are not known.
func (f *formatter) element(t *types.Type) string {
	if !t.Masks {
		return f.reference(t.Elem)
	}
	name := f.names.standIn("", "").local
	fmt.Fprintf(&f.out, "@bit_bound(%d) bitmask %s { %s };\n", 8*t.Elem.Kind.Size(), name, f.names.standIn("", "").local)
	return "::" + name
}

// labels are named within the enum's module, where IDL puts them.
func (f *formatter) labels(t *types.Type, enum identifier) string {
	labels := make([]string, len(t.Labels))
	var implied int32
	for i, label := range t.Labels {
		name := f.names.plain(enum.scope, label.Name)
		labels[i] = name.annotation + name.local
		if label.Value != implied {
			labels[i] = fmt.Sprintf("@value(%d) %s", label.Value, labels[i])
		}
		implied = label.Value + 1
	}
	return strings.Join(labels, ", ")
}
