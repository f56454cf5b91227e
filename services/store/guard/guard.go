// Package guard decides which SQL may run for a client of the bus: one SELECT, or its EXPLAIN, that takes
// no lock and leaves nothing behind. It is the only importer of the SQL parser.
//
// Its verdict holds for a utf8mb4 session whose sql_mode has none of ANSI_QUOTES, NO_BACKSLASH_ESCAPES,
// ORACLE and MSSQL.
package guard

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unicode"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's literals without the rest of TiDB
)

const (
	longestStatement = 1 << 20
	deepestNesting   = 10_000
)

// ErrSyntax marks a statement that the parser cannot read. The server may have a better message for it.
var ErrSyntax = errors.New("the statement uses syntax that queries over the bus do not support")

var parsers = sync.Pool{New: func() any { return parser.New() }}

// Check describes a statement that may run, and otherwise returns the reason why not.
func Check(sql string) (*Description, error) {
	if len(sql) > longestStatement {
		return nil, refuse("a statement of more than 1 MiB")
	}
	if err := checkText(sql); err != nil {
		return nil, err
	}
	// The tree points into the parser, so that goes back to the pool last.
	p := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	statements, err := parse(p, sql)
	if err != nil {
		return nil, fmt.Errorf("%w: %.200s", ErrSyntax, err.Error())
	}
	if len(statements) != 1 || !isSelect(statements[0]) {
		return nil, errors.New("a query over the bus must be one SELECT or its EXPLAIN; `sqlbus sql` runs other statements")
	}
	d := new(Description)
	if err := d.walk(reflect.ValueOf(statements[0]), 0); err != nil {
		return nil, err
	}
	d.finish(sql, statements[0])
	return d, nil
}

func parse(p *parser.Parser, sql string) (statements []ast.StmtNode, err error) {
	defer func() {
		if recover() != nil { // it panics on decimals of more than 81 digits
			err = errors.New("a literal is out of range")
		}
	}()
	statements, _, err = p.ParseSQL(sql)
	return statements, err
}

func isSelect(statement ast.StmtNode) bool {
	switch statement := statement.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		return true
	case *ast.ExplainStmt:
		return isSelect(statement.Stmt)
	}
	return false
}

// walk checks and notes every node under v. It goes by reflection because the parser's own visitor skips some children.
func (d *Description) walk(v reflect.Value, depth int) error {
	if depth > deepestNesting {
		return refuse("such deep nesting")
	}
	if !v.IsValid() || !v.CanInterface() {
		return nil
	}
	switch v.Kind() {
	case reflect.Interface:
		return d.walk(v.Elem(), depth)
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		if err := checkNode(v.Interface()); err != nil {
			return err
		}
		d.note(v.Interface())
		return d.walk(v.Elem(), depth+1)
	case reflect.Slice:
		return d.walkEach(v.Len(), v.Index, depth)
	case reflect.Struct:
		return d.walkEach(v.NumField(), v.Field, depth)
	default:
		return nil
	}
}

func (d *Description) walkEach(count int, child func(int) reflect.Value, depth int) error {
	for i := range count {
		if err := d.walk(child(i), depth); err != nil {
			return err
		}
	}
	return nil
}

func checkNode(node any) error {
	switch node := node.(type) {
	case *ast.SelectLockInfo:
		if node.LockType != ast.SelectLockNone {
			return refuse("a locking clause")
		}
	case *ast.SelectIntoOption:
		return refuse("INTO")
	case *ast.VariableExpr:
		if node.Value != nil {
			return refuse("an assignment")
		}
	case *ast.FuncCallExpr:
		return checkCall(strings.TrimSpace(node.FnName.L), len(node.Args))
	}
	return nil
}

func checkCall(name string, arguments int) error {
	switch {
	case strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }):
		// The server ignores accents when it looks a function up.
		return refuse("a function name that is not ASCII")
	case strings.Contains(name, "_lock") || strings.HasSuffix(name, "_unlock"):
		return refuse("the lock function " + name)
	case name == "last_insert_id" && arguments > 0, name == "nextval", name == "setval":
		return refuse("an assignment through " + name)
	}
	return nil
}

func refuse(what string) error {
	return fmt.Errorf("%s is not allowed in a query over the bus", what)
}
