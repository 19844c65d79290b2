package lab

import (
	"encoding"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"splab/internal/released"
	"splab/lab/internal/record"
)

func TestReleasedNames(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	files = append(files, "options/options.go") // whose types this package has aliases for
	var names []string
	for _, path := range files {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			declared := declarations(node)
			names = append(names, declared...)
			return declared == nil
		})
	}
	released.Check(t, "go", names)
}

// declarations spells what a node declares, without the names of parameters.
func declarations(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.FuncDecl:
		return []string{
			"func " + typesOf(n.Recv) + n.Name.Name + typesOf(n.Type.Params) + typesOf(n.Type.Results),
		}
	case *ast.ValueSpec:
		return []string{"var " + n.Names[0].Name}
	case *ast.TypeSpec:
		list := []string{"type " + n.Name.Name}
		fields, isStruct := n.Type.(*ast.StructType)
		if !isStruct {
			return list
		}
		for _, field := range fields.Fields.List {
			for _, name := range field.Names {
				list = append(list, "field "+n.Name.Name+"."+name.Name+" "+types.ExprString(field.Type))
			}
		}
		return list
	}
	return nil
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var list []string
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			list = append(list, types.ExprString(field.Type))
		}
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func TestReleasedJSONKeys(t *testing.T) {
	keys := jsonKeys("run", reflect.TypeFor[record.Run]())
	keys = append(keys, jsonKeys("explain", reflect.TypeFor[record.Explanation]())...)
	keys = append(keys, jsonKeys("diff", reflect.TypeFor[record.Diff]())...)
	released.Check(t, "json", keys)
}

// jsonKeys lists the values at and below path, each with its kind.
func jsonKeys(path string, t reflect.Type) []string {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	case t.Kind() == reflect.Pointer:
		return jsonKeys(path, t.Elem())
	case t.Kind() == reflect.Slice:
		return jsonKeys(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		return jsonKeys(path+".*", t.Elem())
	case t.Kind() != reflect.Struct:
		return []string{path + " " + t.Kind().String()}
	}
	var keys []string
	for field := range t.Fields() {
		inner := path
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			inner += "." + key
		}
		keys = append(keys, jsonKeys(inner, field.Type)...)
	}
	return keys
}
