package gonames_test

import (
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A describer writes down what another module can see of some packages.
//
// A type is written by its public name, wherever it is declared, so it may move and leave an alias.
// A type with no public name is written as the first place that mentions it, such as {crawl.Job.Spec},
// so it may be renamed. It keeps its exported fields and methods, unless it is only a handle (see isHandle).
type describer struct {
	released map[string]bool // the names to describe; nil for all
	names    map[*types.TypeName]string
	queue    []*types.Named // the types whose members are described
	inParams bool           // the type being spelled is one that the other module passes in
	lines    []string
}

// describe returns the lines for packages. Given a release's lines, it looks only at
// the names in them, so that no addition can change what a type is called.
func describe(packages []*types.Package, released []string) []string {
	d := &describer{names: map[*types.TypeName]string{}}
	if released != nil {
		d.released = map[string]bool{}
		for _, line := range released {
			name, _, _ := strings.Cut(line, "\t")
			d.released[name] = true
		}
	}
	objects := map[string]types.Object{}
	for _, p := range packages {
		prefix := strings.TrimPrefix(strings.Replace(p.Path(), module, "lodestone", 1), "lodestone/")
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() && d.wants(prefix+"."+name) {
				objects[prefix+"."+name] = o
			}
		}
	}
	names := slices.Sorted(maps.Keys(objects))
	for _, name := range names {
		if o, ok := objects[name].(*types.TypeName); ok {
			if named, ok := types.Unalias(o.Type()).(*types.Named); ok && isOurs(named) && named.TypeArgs() == nil {
				d.nameOf(named, name)
			}
		}
	}
	for _, name := range names {
		d.object(name, objects[name])
	}
	for i := 0; i < len(d.queue); i++ {
		d.named(d.queue[i])
	}
	return d.lines
}

func isOurs(t *types.Named) bool { return t.Obj().Pkg() != nil && inModule(t.Obj().Pkg().Path()) }

func (d *describer) wants(name string) bool { return d.released == nil || d.released[name] }

// add records a fact. When checking, it also records the weaker facts that follow from it.
func (d *describer) add(name, fact string, implied ...string) {
	d.lines = append(d.lines, name+"\t"+fact)
	if d.released != nil {
		for _, fact := range implied {
			d.lines = append(d.lines, name+"\t"+fact)
		}
	}
}

// nameOf returns what t is called, which is the proposed name if it had none.
func (d *describer) nameOf(t *types.Named, proposed string) string {
	if d.names[t.Obj()] == "" {
		d.names[t.Obj()] = proposed
	}
	name := d.names[t.Obj()]
	if !slices.Contains(d.queue, t.Origin()) && (name[0] != '{' || !d.isHandle(t)) {
		d.queue = append(d.queue, t.Origin())
	}
	return name
}

// isHandle reports whether a type with no public name is there only to be passed along:
// a struct that is asked for but not handed out, or an interface between our own packages, such as a shard.
func (d *describer) isHandle(t *types.Named) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct && d.inParams || types.IsInterface(t)
}

func (d *describer) object(name string, o types.Object) {
	spelled := d.spell(o.Type(), name)
	switch o := o.(type) {
	case *types.Const:
		d.add(name, "const "+spelled+" = "+o.Val().ExactString())
	case *types.Var:
		d.add(name, "var "+spelled, spelled) // a variable may forward a function
	case *types.Func:
		d.add(name, spelled)
	case *types.TypeName:
		if spelled != name {
			d.add(name, "type = "+spelled)
		}
	}
}

func (d *describer) named(t *types.Named) {
	name := d.names[t.Obj()]
	kind := "type" + d.typeParams(t.TypeParams(), name) + " "
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add(name, kind+"struct")
		d.fields(name, t)
	case *types.Interface:
		d.add(name, kind+"interface")
		d.implementable(name, u)
	default:
		d.add(name, kind+d.spell(u, name+".elem"))
	}

	onValue := types.NewMethodSet(t)
	all := onValue
	if !types.IsInterface(t) {
		all = types.NewMethodSet(types.NewPointer(t))
	}
	for method := range all.Methods() {
		member := name + "." + method.Obj().Name()
		if !method.Obj().Exported() || !d.wants(member) {
			continue
		}
		signature := d.spell(method.Type(), member)
		if onValue.Lookup(nil, method.Obj().Name()) != nil {
			d.add(member, "method "+signature, "pointer method "+signature)
		} else {
			d.add(member, "pointer method "+signature)
		}
	}
}

// implementable records the whole method set of an interface that another module
// can implement, since one more method would break that module.
func (d *describer) implementable(name string, t *types.Interface) {
	var methods []string
	for method := range t.Methods() {
		if !method.Exported() {
			return
		}
		member := name + "." + method.Name()
		if d.wants(member) && strings.Contains(d.spell(method.Type(), member), "{") {
			return
		}
		methods = append(methods, method.Name())
	}
	d.add(name+".(all)", "implemented by "+strings.Join(methods, ", "))
}

func (d *describer) fields(name string, t *types.Named) {
	tags := map[*types.Var]string{}
	collectFields(t, tags)
	byName := func(a, b *types.Var) int { return strings.Compare(a.Name(), b.Name()) }
	for _, field := range slices.SortedFunc(maps.Keys(tags), byName) {
		member := name + "." + field.Name()
		selected, path, _ := types.LookupFieldOrMethod(t, true, nil, field.Name())
		if !field.Exported() || selected != field || !d.wants(member) {
			continue
		}
		fact := "field " + d.spell(field.Type(), member)
		if tag := reflect.StructTag(tags[field]).Get("json"); tag != "" {
			fact += " json:" + tag
		}
		if len(path) == 1 {
			d.add(member, fact, "promoted "+fact) // only a direct field can be set in a literal
		} else {
			d.add(member, "promoted "+fact)
		}
	}
}

// collectFields adds the fields of t, and of what it embeds, with their tags.
func collectFields(t types.Type, tags map[*types.Var]string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	for i := 0; ok && i < s.NumFields(); i++ {
		field := s.Field(i)
		_, seen := tags[field]
		tags[field] = s.Tag(i)
		if field.Embedded() && !seen {
			collectFields(field.Type(), tags)
		}
	}
}

// spell writes t, as mentioned at place, without the names of parameters.
func (d *describer) spell(t types.Type, place string) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := t.Obj().Name()
		if isOurs(t) {
			name = d.nameOf(t, "{"+strings.NewReplacer("{", "", "}", "").Replace(place)+"}")
		} else if t.Obj().Pkg() != nil {
			name = t.Obj().Pkg().Path() + "." + name
		}
		if t.TypeArgs() != nil {
			name += "[" + d.spellAll(slices.Collect(t.TypeArgs().Types()), place+".arg") + "]"
		}
		return name
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + d.spell(t.Elem(), place)
	case *types.Slice:
		return "[]" + d.spell(t.Elem(), place)
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem(), place))
	case *types.Map:
		return "map[" + d.spell(t.Key(), place+".key") + "]" + d.spell(t.Elem(), place)
	case *types.Chan:
		return [...]string{"chan ", "chan<- ", "<-chan "}[t.Dir()] + d.spell(t.Elem(), place)
	case *types.Signature:
		d.inParams = !d.inParams
		params := d.spellAll(typesOf(t.Params()), place+".in")
		d.inParams = !d.inParams
		if t.Variadic() {
			params += "..."
		}
		return fmt.Sprintf("func%s(%s) (%s)", d.typeParams(t.TypeParams(), place), params, d.spellAll(typesOf(t.Results()), place+".out"))
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name()+" "+d.spell(field.Type(), place+"."+field.Name()))
		}
		return "struct(" + strings.Join(fields, "; ") + ")"
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+" "+d.spell(method.Type(), place+"."+method.Name()))
		}
		return "interface(" + strings.Join(methods, "; ") + ")"
	default:
		return t.String()
	}
}

func (d *describer) spellAll(list []types.Type, place string) string {
	spelled := make([]string, len(list))
	for i, t := range list {
		spelled[i] = d.spell(t, fmt.Sprint(place, i))
	}
	return strings.Join(spelled, ", ")
}

func (d *describer) typeParams(params *types.TypeParamList, place string) string {
	if params == nil {
		return ""
	}
	var constraints []types.Type
	for param := range params.TypeParams() {
		constraints = append(constraints, param.Constraint())
	}
	return "[" + d.spellAll(constraints, place+".constraint") + "]"
}

func typesOf(tuple *types.Tuple) (list []types.Type) {
	for v := range tuple.Variables() {
		list = append(list, v.Type())
	}
	return list
}
