package idl

import "github.com/sqlbusrt/sqlbusrt/netio/types"

func (r *resolver) declareUnion(scope string, d *definition) error {
	if err := r.declareEarly(scope, d.Union.Name, d.Pos); err != nil || d.Union.Switch == nil {
		return err
	}
	t, err := r.union(scope, d)
	return r.declare(scope, d.Union.Name, &symbol{pos: d.Pos, typ: t, err: err})
}

func (r *resolver) union(scope string, d *definition) (t *types.Type, err error) {
	t = &types.Type{Kind: types.Union, Extensibility: d.Annotations.extensibility()}
	if t.Name, err = d.Annotations.name(scope + unescape(d.Union.Name)); err != nil {
		return nil, err
	}
	if t.Discriminator, err = r.typeOf(scope, d.Union.Switch); err != nil {
		return nil, err
	}
	if !t.Discriminator.Kind.Discriminates() {
		return nil, errorAt(d.Union.Switch.Pos, "a union must switch on an integer, boolean, character or enum")
	}
	list := r.newFieldList(scope, d, t)
	for _, b := range d.Union.Branches {
		if err := list.addBranch(b); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (l *fieldList) addBranch(b *branch) error {
	spec, before := b.Member.Type, len(l.owner.Fields)
	spec.Annotations = append(spec.Annotations, b.Annotations...)
	if err := l.add(b.Member); err != nil {
		return err
	}
	if len(l.owner.Fields) != before+1 {
		return errorAt(spec.Pos, "a case must have exactly one member")
	}
	f := &l.owner.Fields[before]
	for _, label := range b.Labels {
		if label.Value == nil {
			f.Default = true
			continue
		}
		value, err := l.caseValue(label)
		if err != nil {
			return err
		}
		f.Cases = append(f.Cases, value)
	}
	return nil
}

// caseValue takes a bare name from the discriminator's enum first, wherever that was declared.
func (l *fieldList) caseValue(c *caseLabel) (int64, error) {
	if value, ok := l.labels[l.owner.Discriminator.Name+"::"+unescape(joinTokens(c.Value.Tokens))]; ok {
		return value, nil
	}
	return l.evaluate(l.scope, c.Pos, c.Value.Tokens)
}
