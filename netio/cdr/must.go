package cdr

// MustCodec is NewCodec for the program's own message types, whose being encodable is not in doubt.
func MustCodec[T any]() *Codec[T] {
	codec, err := NewCodec[T]()
	if err != nil {
		panic(err)
	}
	return codec
}
