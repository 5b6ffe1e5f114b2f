package script

import (
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

// Passing a task to a child costs more than most scripts do. A bounded script
// needs no child for a small task: it is short, runs each expression at most
// once, and can neither double a value nor nest one again and again, so its time
// and memory stay far inside the limits.
const (
	boundedNodes = 300
	boundedBytes = 64 << 10 // of the script, and of each string in a task
)

// These take time and memory in proportion to their arguments, and call nothing back.
var (
	boundedNames      = strings.Fields("True False None len bool fail reason iri literal")
	boundedAttributes = strings.Fields(`url via predicate relation depth media_type size status syntax digest time timestamp text ask
		count find rfind startswith endswith lower upper strip lstrip rstrip removeprefix removesuffix`)
)

func isBounded(file *syntax.File) bool {
	nodes := 0
	return all(file, func(n syntax.Node) bool {
		nodes++
		return nodes <= boundedNodes && allowed(n)
	})
}

// all reports whether something holds of every node of a tree.
func all(root syntax.Node, holds func(syntax.Node) bool) bool {
	ok := true
	syntax.Walk(root, func(n syntax.Node) bool {
		ok = ok && (n == nil || holds(n))
		return ok
	})
	return ok
}

func allowed(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.File, *syntax.DefStmt, *syntax.IfStmt, *syntax.ReturnStmt, *syntax.ExprStmt, *syntax.BranchStmt,
		*syntax.Literal, *syntax.ParenExpr, *syntax.CondExpr, *syntax.ListExpr, *syntax.TupleExpr, *syntax.IndexExpr, *syntax.SliceExpr:
		return true
	case *syntax.Ident:
		return !isBuiltin(n) || slices.Contains(boundedNames, n.Name)
	case *syntax.DotExpr:
		return slices.Contains(boundedAttributes, n.Name.Name)
	case *syntax.UnaryExpr:
		return n.Op == syntax.NOT || n.Op == syntax.MINUS
	case *syntax.BinaryExpr:
		return slices.Contains([]syntax.Token{syntax.AND, syntax.OR, syntax.IN, syntax.NOT_IN, syntax.EQL, syntax.NEQ,
			syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.PLUS, syntax.MINUS, syntax.EQ}, n.Op)
	case *syntax.CallExpr:
		_, isMethod := n.Fn.(*syntax.DotExpr)
		name, isName := n.Fn.(*syntax.Ident)
		return isMethod || isName && isBuiltin(name)
	case *syntax.AssignStmt:
		_, toName := n.LHS.(*syntax.Ident)
		return toName && n.Op == syntax.EQ && all(n.RHS, doesNotGrow)
	}
	return false
}

func isBuiltin(name *syntax.Ident) bool {
	binding, _ := name.Binding.(*resolve.Binding)
	return binding != nil && (binding.Scope == resolve.Predeclared || binding.Scope == resolve.Universal)
}

// doesNotGrow keeps what is assigned no larger than what it is made of.
func doesNotGrow(n syntax.Node) bool {
	variable := func(e syntax.Expr) bool { _, isLiteral := e.(*syntax.Literal); return !isLiteral }
	switch n := n.(type) {
	case *syntax.BinaryExpr:
		return n.Op != syntax.PLUS
	case *syntax.ListExpr:
		return !slices.ContainsFunc(n.List, variable)
	case *syntax.TupleExpr:
		return !slices.ContainsFunc(n.List, variable)
	}
	return true
}

// isSmall reports whether a bounded script may do a task without a child.
func (p *program) isSmall(task Task) bool {
	large := func(l Link) bool { return max(len(l.URL), len(l.Via), len(l.Predicate)) > boundedBytes }
	if len(task.Links) > 0 {
		return !slices.ContainsFunc(task.Links, large)
	}
	return max(len(task.Text), len(task.Doc.URL), len(task.Doc.MediaType)) <= boundedBytes && (task.Text != "" || !p.shape.Attributes["text"])
}
