package types

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

var goScalars = map[reflect.Kind]Kind{
	reflect.Bool: Bool, reflect.String: String, reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64, reflect.Int: Int64,
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64, reflect.Uint: Uint64,
}

// Of describes a Go struct. Its fields are those that Members lists; a pointer field is optional.
func Of(goType reflect.Type) (*Type, error) {
	if goType == nil || !isRecord(goType) {
		return nil, fmt.Errorf("a sample must be a struct with exported fields, not %v", goType)
	}
	t, err := describeStruct(goType, cmp.Or(goType.Name(), "Sample"), nil)
	if err == nil {
		err = t.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("type %v: %w", goType, err)
	}
	return t, nil
}

// isRecord tells a struct that is described field by field from a time, which is one value.
func isRecord(goType reflect.Type) bool {
	return goType.Kind() == reflect.Struct && !goType.ConvertibleTo(reflect.TypeFor[time.Time]())
}

// describe takes the name to give an anonymous struct, and the types that goType lies within.
func describe(goType reflect.Type, name string, within []reflect.Type) (*Type, error) {
	if slices.Contains(within, goType) {
		return nil, fmt.Errorf("%v contains itself, and recursive types are not supported", goType)
	}
	if kind, ok := goScalars[goType.Kind()]; ok {
		return &Type{Kind: kind}, nil
	}
	switch goType.Kind() {
	case reflect.Struct:
		if !isRecord(goType) {
			return &Type{Kind: Time}, nil
		}
		return describeStruct(goType, cmp.Or(goType.Name(), name), within)
	case reflect.Slice, reflect.Array:
		return describeCollection(goType, name, within)
	case reflect.Map:
		return nil, fmt.Errorf("%v is not supported: use a slice of structs", goType)
	default:
		return nil, fmt.Errorf("%v is not supported: use another type, or tag the field `sqlbus:\"-\"`", goType)
	}
}

func describeCollection(goType reflect.Type, name string, within []reflect.Type) (*Type, error) {
	elem, err := describe(goType.Elem(), name, append(within, goType))
	switch {
	case err != nil:
		return nil, err
	case goType.Kind() == reflect.Slice:
		return &Type{Kind: Sequence, Elem: elem}, nil
	case goType.Len() == 0:
		return nil, errors.New("an array needs at least one element")
	}
	return &Type{Kind: Array, Elem: elem, Length: goType.Len()}, nil
}

func describeStruct(goType reflect.Type, name string, within []reflect.Type) (*Type, error) {
	members, err := Members(goType)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%v has no exported fields", goType)
	}
	t := &Type{Kind: Struct, Name: name}
	within = append(within, goType)
	for _, m := range members {
		field := Field{Name: m.Name, Key: m.Key, Optional: m.Type.Kind() == reflect.Pointer}
		if field.Optional {
			m.Type = m.Type.Elem()
		}
		if field.Optional && field.Key {
			return nil, fmt.Errorf("field %s: a key cannot be a pointer", m.GoName)
		}
		if field.Type, err = describe(m.Type, name+"_"+m.GoName, within); err != nil {
			return nil, fmt.Errorf("field %s: %w", m.GoName, err)
		}
		t.Fields = append(t.Fields, field)
	}
	return t, nil
}
