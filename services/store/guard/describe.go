package guard

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
)

// Description is what a statement that may run is like.
type Description struct {
	// Canonical is the same for statements that differ only in spaces, comments and case that does not matter.
	// It is not SQL.
	Canonical string
	// Shape is the same for statements that also differ in their literals.
	Shape      uint64
	Tables     []Table
	Parameters int
	// Headings are the names that the answer's columns take from the text, without those that come from a "*".
	Headings []string
	// Hungry is set if it may sort, group or join.
	Hungry bool

	aliases []string
}

// Table is a table as a statement names it.
type Table struct{ Schema, Name string }

func (d *Description) note(node any) {
	switch node := node.(type) {
	case *ast.TableName:
		d.Tables = append(d.Tables, Table{node.Schema.O, node.Name.O})
	case *ast.TableSource:
		d.aliases = append(d.aliases, node.AsName.O)
	case *ast.Join:
		d.Hungry = d.Hungry || node.Right != nil
	case *ast.SelectStmt:
		d.Hungry = d.Hungry || node.Distinct
	case *ast.AggregateFuncExpr:
		d.Hungry = d.Hungry || node.Distinct
	case *ast.GroupByClause, *ast.OrderByClause, *ast.WindowFuncExpr, *ast.SetOprStmt, *ast.SubqueryExpr:
		d.Hungry = true
	}
}

func (d *Description) finish(sql string, statement ast.Node) {
	slices.SortFunc(d.Tables, func(a, b Table) int { return strings.Compare(a.Schema+"\x00"+a.Name, b.Schema+"\x00"+b.Name) })
	d.Tables, d.Headings = slices.Compact(d.Tables), headings(statement)
	d.Shape = xxhash.Sum64String(parser.Normalize(sql, "ON"))
	d.Canonical = d.canonical(sql)
	for token := range tokens(sql) {
		if token == "?" {
			d.Parameters++
		}
	}
}

func headings(node ast.Node) (names []string) {
	switch node := node.(type) {
	case *ast.SetOprStmt:
		return headings(node.SelectList)
	case *ast.SetOprSelectList:
		return headings(node.Selects[0])
	case *ast.SelectStmt:
		if node.Fields == nil {
			return nil
		}
		for _, field := range node.Fields.Fields {
			switch column, isColumn := field.Expr.(*ast.ColumnNameExpr); {
			case field.WildCard != nil:
			case field.AsName.O != "":
				names = append(names, field.AsName.O)
			case isColumn:
				names = append(names, column.Name.Name.O)
			default:
				names = append(names, strings.TrimSpace(field.OriginalText()))
			}
		}
	}
	return names
}

// tightFunctions are those that a server does not know when a space follows their name.
var tightFunctions = strings.Fields(`adddate bit_and bit_or bit_xor cast count cume_dist curdate curtime date_add date_sub dense_rank extract
	first_value group_concat json_arrayagg json_objectagg lag lead max median mid min now nth_value ntile percent_rank position rank
	session_user std stddev stddev_pop stddev_samp subdate substr substring sum sysdate system_user trim var_pop var_samp variance`)

// canonical works on the text, since the parser's own rendering of a tree may drop what a server would heed.
func (d *Description) canonical(sql string) string {
	caseMatters := map[string]bool{}
	for _, alias := range d.aliases {
		caseMatters[strings.ToLower(alias)] = true
	}
	for _, t := range d.Tables {
		caseMatters[strings.ToLower(t.Schema)], caseMatters[strings.ToLower(t.Name)] = true, true
	}
	var out strings.Builder
	// A space matters only between two tokens that would otherwise run together.
	var spaced, joins bool
	var last string
	for token := range tokens(sql) {
		if isComment(token) || token == ";" || unicode.IsSpace(rune(token[0])) && token[0] <= ' ' {
			spaced = true
			continue
		}
		joined := joins
		if joins = isWordByte(token[0]) || isQuote(token[0]) || token[0] == '.' || token[0] == '@'; spaced && (joined && joins || token == "(" && slices.Contains(tightFunctions, last)) {
			out.WriteByte(' ')
		}
		if lower := strings.ToLower(token); !isQuote(token[0]) && !caseMatters[lower] {
			token = lower
		}
		out.WriteString(token)
		spaced, last = false, strings.ToLower(token)
	}
	return out.String()
}
