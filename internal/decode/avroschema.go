package decode

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// MaxAvroDepth limits how deep the records, unions, arrays and maps of one datum nest.
const MaxAvroDepth = 4000

type avroInput struct {
	input
	depth int
}

// An avroType reads one datum and appends Avro's JSON encoding of it.
type avroType func(dst []byte, in *avroInput) []byte

var avroPrimitives = map[string]avroType{
	"null":    func(dst []byte, _ *avroInput) []byte { return append(dst, "null"...) },
	"boolean": func(dst []byte, in *avroInput) []byte { return strconv.AppendBool(dst, in.int8() == 1) },
	"int":     appendAvroNumber,
	"long":    appendAvroNumber,
	"float": func(dst []byte, in *avroInput) []byte {
		return appendJSONFloat(dst, float64(math.Float32frombits(uint32(in.littleEndian(4)))), 32)
	},
	"double": func(dst []byte, in *avroInput) []byte {
		return appendJSONFloat(dst, math.Float64frombits(in.littleEndian(8)), 64)
	},
	"bytes":  func(dst []byte, in *avroInput) []byte { return appendJSONBytes(dst, in.take(in.zigzag())) },
	"string": func(dst []byte, in *avroInput) []byte { return appendJSONString(dst, in.take(in.zigzag())) },
}

func appendAvroNumber(dst []byte, in *avroInput) []byte {
	return strconv.AppendInt(dst, in.zigzag(), 10)
}

func (in *avroInput) littleEndian(size int64) uint64 {
	var b [8]byte
	copy(b[:], in.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

// checkRoom ends a datum that grows without using up its bytes, as nulls can.
func (in *avroInput) checkRoom(dst []byte) {
	if len(dst) > MaxBlockSize {
		in.fail(errTooLarge)
	}
}

type schemaCompiler struct {
	named map[string]*avroType
	err   error
}

func compileSchema(text string) (avroType, error) {
	var schema any
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("the Avro schema is not JSON: %w", err)
	}
	c := schemaCompiler{named: map[string]*avroType{}}
	compiled, _ := c.compile(schema, "")
	return compiled, c.err
}

func (c *schemaCompiler) reject(schema any) (avroType, string) {
	c.err = cmp.Or(c.err, fmt.Errorf("the Avro schema has the unknown type %.100s", fmt.Sprint(schema)))
	return nil, ""
}

// compile also returns the name that labels the type in a union.
func (c *schemaCompiler) compile(schema any, namespace string) (compiled avroType, label string) {
	switch s := schema.(type) {
	case string:
		if primitive := avroPrimitives[s]; primitive != nil {
			return primitive, s
		}
		for _, name := range []string{fullName(s, namespace), s} {
			if defined := c.named[name]; defined != nil { // perhaps not yet to its end
				return func(dst []byte, in *avroInput) []byte { return (*defined)(dst, in) }, name
			}
		}
	case []any:
		return c.union(s, namespace), "union"
	case map[string]any:
		switch s["type"] {
		case "array":
			items, _ := c.compile(s["items"], namespace)
			return arrayOf(items), "array"
		case "map":
			values, _ := c.compile(s["values"], namespace)
			return mapOf(values, s["avro.java.string"] == "String"), "map"
		case "record", "error", "enum", "fixed":
			return c.define(s, namespace)
		}
		return c.compile(s["type"], namespace)
	}
	return c.reject(schema)
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (c *schemaCompiler) define(s map[string]any, namespace string) (compiled avroType, name string) {
	if own, has := s["namespace"].(string); has {
		namespace = own
	}
	name = fullName(fmt.Sprint(s["name"]), namespace)
	c.named[name] = &compiled
	symbols, _ := s["symbols"].([]any)
	size, _ := s["size"].(float64)
	fields, _ := s["fields"].([]any)
	switch s["type"] {
	case "enum":
		choices := make([]avroType, len(symbols))
		for i, symbol := range symbols {
			quoted := appendJSONString(nil, fmt.Append(nil, symbol))
			choices[i] = func(dst []byte, _ *avroInput) []byte { return append(dst, quoted...) }
		}
		return choiceOf(choices), name
	case "fixed":
		return func(dst []byte, in *avroInput) []byte { return appendJSONBytes(dst, in.take(int64(size))) }, name
	}
	labels, types := make([]string, len(fields)), make([]avroType, len(fields))
	for i, f := range fields {
		field, _ := f.(map[string]any)
		labels[i] = fmt.Sprint(field["name"])
		types[i], _ = c.compile(field["type"], name[:max(0, strings.LastIndexByte(name, '.'))])
	}
	return objectOf(labels, types), name
}

func (c *schemaCompiler) union(branches []any, namespace string) avroType {
	choices := make([]avroType, len(branches))
	for i, branch := range branches {
		var label string
		if choices[i], label = c.compile(branch, namespace); label != "null" {
			choices[i] = objectOf([]string{label}, []avroType{choices[i]})
		}
	}
	return choiceOf(choices)
}

func choiceOf(choices []avroType) avroType {
	return func(dst []byte, in *avroInput) []byte {
		i := in.zigzag()
		if i < 0 || i >= int64(len(choices)) {
			in.failf("choice %d of %d", i, len(choices))
			return dst
		}
		return choices[i](dst, in)
	}
}

// nested keeps a recursive type from using up the stack.
func nested(t avroType) avroType {
	return func(dst []byte, in *avroInput) []byte {
		if in.depth++; in.depth > MaxAvroDepth {
			in.failf("a datum nests more than %d deep, which is the limit", MaxAvroDepth)
		}
		dst = t(dst, in)
		in.depth--
		return dst
	}
}

func objectOf(labels []string, types []avroType) avroType {
	prefixes := make([][]byte, len(labels))
	for i, label := range labels {
		prefixes[i] = append(appendJSONString([]byte(",")[:min(i, 1)], []byte(label)), ':')
	}
	return nested(func(dst []byte, in *avroInput) []byte {
		in.checkRoom(dst)
		dst = append(dst, '{')
		for i := 0; i < len(types) && in.err == nil; i++ {
			dst = types[i](append(dst, prefixes[i]...), in)
		}
		return append(dst, '}')
	})
}

func arrayOf(items avroType) avroType {
	return nested(func(dst []byte, in *avroInput) []byte {
		dst = append(dst, '[')
		start := len(dst)
		in.eachAvroItem(func(runLength int64) {
			if runLength > MaxBlockSize/8 {
				in.fail(errTooLarge)
			}
			if in.checkRoom(dst); len(dst) > start {
				dst = append(dst, ',')
			}
			dst = items(dst, in)
		})
		return append(dst, ']')
	})
}

// mapOf prints in the order of the Java HashMap that Hadoop reads a map into.
func mapOf(values avroType, keysAreStrings bool) avroType {
	type pair struct {
		hash uint32
		text []byte
	}
	return nested(func(dst []byte, in *avroInput) []byte {
		var pairs []pair
		seen, buckets := map[string]int{}, 1
		in.eachAvroItem(func(runLength int64) {
			for len(pairs) == 0 && int64(buckets) < min(runLength, 1<<30) {
				buckets *= 2
			}
			key := in.take(in.zigzag())
			hash := javaHash(key, keysAreStrings)
			p := pair{hash ^ hash>>16, values(append(appendJSONString(nil, key), ':'), in)}
			if i, isRepeat := seen[string(key)]; isRepeat {
				pairs[i] = p
				return
			}
			if seen[string(key)], pairs = len(pairs), append(pairs, p); len(pairs) > buckets*3/4 {
				buckets *= 2
			}
		})
		slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.hash%uint32(buckets), b.hash%uint32(buckets)) })
		dst = append(dst, '{')
		for i, p := range pairs {
			dst = append(append(dst, ","[:min(i, 1)]...), p.text...)
		}
		return append(dst, '}')
	})
}

// javaHash is that of a String, or else of Avro's Utf8.
func javaHash(key []byte, isString bool) (hash uint32) {
	if isString {
		for _, unit := range utf16.Encode([]rune(string(key))) {
			hash = hash*31 + uint32(unit)
		}
		return hash
	}
	for _, c := range key {
		hash = hash*31 + uint32(int8(c))
	}
	return hash
}
