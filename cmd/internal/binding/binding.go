// Package binding implements the methods of libsurfer in plain Go. A call has a
// method name, an object handle, JSON arguments and arrays; it returns a status,
// JSON and arrays. Argument names match Go field names, ignoring case and underscores.
package binding

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/rank"
)

// A Request is one call.
type Request struct {
	Method    string
	Object    Handle
	Arguments []byte  // JSON
	Arrays    []Array // borrowed until the call returns
}

// A Response is the outcome of a call.
type Response struct {
	Status Status
	Text   []byte // JSON under OK, and otherwise the error message
	Arrays []Array
}

// Status is the enum surfer_status of surfer.h.
type Status int32

// The statuses.
const (
	OK Status = iota
	Pending
	Invalid
	NotConverged
	NotFound
	IO
	Memory
	Canceled
	Internal
)

// ClassifyError returns the status of an error, which may be nil.
func ClassifyError(err error) Status {
	_, isMemory := errors.AsType[*graph.MemoryError](err)
	_, isPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return OK
	case errors.Is(err, context.Canceled):
		return Canceled
	case errors.Is(err, rank.ErrNotConverged):
		return NotConverged
	case errors.Is(err, fs.ErrNotExist):
		return NotFound
	case isMemory:
		return Memory
	case isPath:
		return IO
	}
	return Invalid
}

// A call is the state of a method.
type call struct {
	Request
	ctx     context.Context
	outputs []Array
}

// A method returns JSON.
type method func(*call) ([]byte, error)

var methods = map[string]method{
	"graph.load":           newFunction(loadGraph),
	"graph.from_ids":       newFunction(buildFromIDs),
	"graph.from_csr":       newFunction(buildFromCSR),
	"graph.detect_columns": newFunction(detectColumns),
	"graph.detect_matrix":  newFunction(detectMatrix),
	"graph.get_names":      newMethod((*graphObject).getNames),
	"graph.resolve":        newMethod((*graphObject).resolve),
	"graph.pagerank":       newMethod((*graphObject).computePageRank),
	"graph.query":          newMethod((*graphObject).answerQueries),
	"graph.harmonic":       newMethod((*graphObject).computeHarmonic),
	"graph.sweep":          newMethod((*graphObject).sweepDampings),
	"graph.stationary":     newMethod((*graphObject).computeStationary),
	"graph.hit":            newMethod((*graphObject).computeHitting),
	"graph.absorb":         newMethod((*graphObject).computeAbsorption),
	"scores.top":           newFunction(selectTop),
	"live.new":             newFunction(newLiveGraph),
	"live.edit":            newMethod((*liveObject).edit),
	"live.schedule":        newMethod((*liveObject).schedule),
	"live.set_host_policy": newMethod((*liveObject).setHostPolicy),
	"live.refresh":         newMethod((*liveObject).refresh),
	"live.list":            newMethod((*liveObject).listPages),
	"live.score":           newMethod((*liveObject).getScore),
	"live.stats":           newMethod((*liveObject).getStats),
	"live.save":            newMethod((*liveObject).save),
}

var (
	unmarshalOptions = json.JoinOptions(json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true))
	// JSON has no infinity or NaN.
	marshalOptions = json.WithMarshalers(json.MarshalFunc(func(x float64) ([]byte, error) {
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return []byte("null"), nil
		}
		return json.Marshal(x)
	}))
)

func newFunction[Arguments, Result any](function func(*call, Arguments) (Result, error)) method {
	return func(c *call) ([]byte, error) {
		var arguments Arguments
		if err := json.Unmarshal(c.Arguments, &arguments, unmarshalOptions); err != nil {
			if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
				return nil, fmt.Errorf("argument %q is unknown or has the wrong type", semantic.JSONPointer.LastToken())
			}
			return nil, fmt.Errorf("invalid arguments: %w", err)
		}
		result, err := function(c, arguments)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result, marshalOptions)
	}
}

func newMethod[Object io.Closer, Arguments, Result any](function func(Object, *call, Arguments) (Result, error)) method {
	return newFunction(func(c *call, arguments Arguments) (result Result, err error) {
		object, err := Lookup[Object](c.Object)
		if err != nil {
			return result, err
		}
		return function(object, c, arguments)
	})
}

// Call runs a method. It never panics.
func Call(ctx context.Context, request Request) (response Response) {
	defer func() {
		if cause := recover(); cause != nil {
			response = Response{Status: Internal, Text: fmt.Appendf(nil, "internal error in %s: %v", request.Method, cause)}
		}
	}()
	c := &call{Request: request, ctx: ctx}
	err := mmap.RecoverFaults(func() (err error) {
		if methods[request.Method] == nil {
			return fmt.Errorf("unknown method %q", request.Method)
		}
		response.Text, err = methods[request.Method](c)
		return err
	})
	if err != nil {
		return Response{Status: ClassifyError(err), Text: []byte(nameKeywords(err))}
	}
	response.Arrays = c.outputs
	return response
}

// A Handle identifies an object for C. Handles are never reused, so a stale one is an error.
type Handle uintptr

var registry = struct {
	sync.Mutex
	objects map[Handle]io.Closer
	last    Handle
}{objects: map[Handle]io.Closer{}}

// Register returns a new handle for object.
func Register(object io.Closer) Handle {
	registry.Lock()
	defer registry.Unlock()
	registry.last++
	registry.objects[registry.last] = object
	return registry.last
}

// Lookup returns the object of a handle, which must have the given type.
func Lookup[Object io.Closer](handle Handle) (Object, error) {
	registry.Lock()
	defer registry.Unlock()
	object, ok := registry.objects[handle].(Object)
	if !ok {
		return object, fmt.Errorf("handle %d is released or of the wrong type", handle)
	}
	return object, nil
}

// Release closes the object of a handle, and invalidates the handle.
func Release(handle Handle) error {
	registry.Lock()
	object := registry.objects[handle]
	delete(registry.objects, handle)
	registry.Unlock()
	if object == nil {
		return fmt.Errorf("handle %d is already released", handle)
	}
	return object.Close()
}
