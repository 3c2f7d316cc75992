// Command libsurfer is Surfer as a C shared library, for the Python package:
//
//	go build -buildmode=c-shared -o libsurfer.so ./cmd/libsurfer
//
// surfer.h declares its interface. This is the only package that needs cgo.
package main

/*
#define SURFER_IMPLEMENTATION
#include "surfer.h"
*/
import "C"

import (
	"context"
	"runtime"
	"time"
	"unsafe"

	"github.com/surferrank/surfer/cmd/internal/binding"
)

func main() {}

// A job is a call, and then the owner of its results.
type job struct {
	cancel   context.CancelFunc
	done     chan struct{}
	response binding.Response
	pinner   runtime.Pinner
}

// Close cancels the call, waits until it no longer reads its inputs, and unpins its results.
func (j *job) Close() error {
	j.cancel()
	<-j.done
	j.pinner.Unpin()
	return nil
}

// recoverStatus keeps a panic from unwinding into C.
func recoverStatus(status *C.int32_t) {
	if recover() != nil {
		*status = C.SURFER_INTERNAL
	}
}

//export surfer_call
func surfer_call(method *C.char, object C.uintptr_t, arguments *C.char, background C.int32_t, message *C.surfer_message) (status C.int32_t) {
	defer recoverStatus(&status)
	request := binding.Request{Method: C.GoString(method), Object: binding.Handle(object), Arguments: []byte(C.GoString(arguments))}
	for _, array := range message.arrays[:message.array_count] {
		request.Arrays = append(request.Arrays, binding.Array{Data: array.data, Length: int(array.length), Kind: byte(array.kind), ElementSize: int(array.element_size)})
	}
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{cancel: cancel, done: make(chan struct{})}
	*message = C.surfer_message{handle: C.uintptr_t(binding.Register(j))}
	run := func() {
		defer close(j.done)
		j.response = binding.Call(ctx, request)
	}
	if background != 0 {
		go run()
		return C.SURFER_PENDING
	}
	run()
	return j.writeResponse(message)
}

//export surfer_wait
func surfer_wait(message *C.surfer_message, timeoutMS C.int32_t) (status C.int32_t) {
	defer recoverStatus(&status)
	j, err := binding.Lookup[*job](binding.Handle(message.handle))
	if err != nil {
		return C.SURFER_INVALID
	}
	select {
	case <-j.done:
		return j.writeResponse(message)
	case <-time.After(time.Duration(timeoutMS) * time.Millisecond):
		return C.SURFER_PENDING
	}
}

//export surfer_release
func surfer_release(handle C.uintptr_t) (status C.int32_t) {
	defer recoverStatus(&status)
	return C.int32_t(binding.ClassifyError(binding.Release(binding.Handle(handle))))
}

// writeResponse pins the results, so that C reads them without a copy.
func (j *job) writeResponse(message *C.surfer_message) C.int32_t {
	text := unsafe.SliceData(j.response.Text)
	j.pinner.Pin(text)
	message.json, message.json_length, message.array_count = (*C.char)(unsafe.Pointer(text)), C.int64_t(len(j.response.Text)), C.int32_t(len(j.response.Arrays))
	for i, array := range j.response.Arrays {
		j.pinner.Pin(array.Data)
		message.arrays[i] = C.surfer_array{data: array.Data, length: C.int64_t(array.Length), kind: C.char(array.Kind), element_size: C.uint8_t(array.ElementSize)}
	}
	return C.int32_t(j.response.Status)
}
