package xtypes

// Annotations change nothing in a Type. They are passed over, unless their bytes have to be rewritten.

func (p *parser) optionalAnnotations(read func()) {
	if p.present() {
		p.delimited(func() {
			if p.rewrite {
				read()
			}
		})
	}
}

func (p *parser) typeAnnotations() {
	p.optionalAnnotations(func() {
		if verbatim := p.present(); verbatim {
			_, _, _ = p.text(), p.text(), p.text()
		}
	})
	p.customAnnotations()
}

func (p *parser) memberAnnotations() {
	p.optionalAnnotations(func() {
		text := func() { p.text() }
		unit, least, most, hashID := text, p.annotationValue, p.annotationValue, text
		for _, read := range []func(){unit, least, most, hashID} {
			if p.present() {
				read()
			}
		}
	})
	p.customAnnotations()
}

func (p *parser) customAnnotations() {
	parameter := func() {
		p.take(4) // the hash of its name
		p.annotationValue()
	}
	annotation := func() {
		if p.name(); p.present() {
			p.list(parameter)
		}
	}
	p.optionalAnnotations(func() { p.repeat(func() { p.delimited(annotation) }) })
}

func (p *parser) annotationValue() {
	switch kind := p.uint8(); {
	case primitives[kind] != 0:
		p.number(uint32(primitives[kind].Size()))
	case kind == kindEnum:
		p.uint32()
	case kind == kindString:
		p.text()
	case kind == kindWideString:
		// Fast DDS counts its characters and others its bytes, but it is the last thing in its parameter.
		for p.uint32(); p.at < p.end && p.err == nil; {
			p.uint16()
		}
	default:
		p.delimited(func() {})
	}
}
