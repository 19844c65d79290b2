package secret

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Variables names the psql variables and the parameters that a run's scripts use as secrets.
type Variables []string

func (names Variables) has(name string) bool { return IsName(name) || slices.Contains(names, name) }

var setCommand = regexp.MustCompile(`\\set\s+'?([\w\pL]+)'?[ \t]+(.+)`)

// Hide is the package's Hide. It also hides what psql's \set gives to those variables.
func (names Variables) Hide(text string) string {
	for _, m := range slices.Backward(setCommand.FindAllStringSubmatchIndex(text, -1)) {
		if names.has(text[m[2]:m[3]]) {
			text = text[:m[4]] + Hidden + text[m[5]:]
		}
	}
	return Hide(text)
}

// HideValue is for the value of a variable, a parameter or a setting of that name.
func (names Variables) HideValue(name, value string) string {
	if names.has(name) {
		return Hidden
	}
	return strings.TrimPrefix(Hide("'"+value), "'") // as the value may be a whole connection string
}

// HideAssignments is for arguments of the form NAME=VALUE.
func (names Variables) HideAssignments(arguments []string) []string {
	hidden := slices.Clone(arguments)
	for i, argument := range arguments {
		if name, value, found := strings.Cut(argument, "="); found {
			hidden[i] = name + "=" + names.HideValue(strings.TrimSpace(name), value)
		}
	}
	return hidden
}

// HideWithin returns a copy of data in which no exported string has a secret, at any depth. A
// field that is added to a record is then covered without anyone having to think of it.
func HideWithin[T any](data T, names Variables) T {
	names.hideIn(reflect.ValueOf(&data).Elem())
	return data
}

// hideIn replaces all that v refers to by copies, as the original may still be in use.
func (names Variables) hideIn(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(names.Hide(v.String()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				names.hideIn(field)
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(names.hiddenCopy(v.Elem()).Addr())
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			names.hideIn(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		copied := reflect.MakeMap(v.Type())
		for key, element := range v.Seq2() {
			element = names.hiddenCopy(element)
			if element.Kind() == reflect.String {
				element.SetString(names.HideValue(key.String(), element.String()))
			}
			copied.SetMapIndex(key, element)
		}
		v.Set(copied)
	}
}

func (names Variables) hiddenCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	names.hideIn(copied)
	return copied
}
