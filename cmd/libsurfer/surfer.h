/* The C interface of Surfer. docs/python.md describes the protocol, and
   cmd/internal/binding the methods. Every function may be called from any thread. */
#ifndef SURFER_H
#define SURFER_H

#include <stdint.h>

enum { SURFER_MAX_ARRAYS = 6 };

/* An array of length elements. Its type is NumPy's kind character ('i', 'u' or 'f')
   and its element size in bytes. */
typedef struct {
	void *data;
	int64_t length;
	char kind;
	uint8_t element_size;
} surfer_array;

/* A call. The caller sets the arrays, which must stay valid until the call ends.
   The library then replaces them with its results, sets json to the result or to
   the error message, and sets handle. All stay valid until handle is released. */
typedef struct {
	uintptr_t handle;
	const char *json;
	int64_t json_length;
	int32_t array_count;
	surfer_array arrays[SURFER_MAX_ARRAYS];
} surfer_message;

enum surfer_status {
	SURFER_OK,
	SURFER_PENDING,       /* the call is still running: pass its message to surfer_wait */
	SURFER_INVALID,       /* invalid input or arguments */
	SURFER_NOT_CONVERGED, /* the tolerance was not reached */
	SURFER_NOT_FOUND,     /* a file does not exist */
	SURFER_IO,            /* a file could not be read or written */
	SURFER_MEMORY,        /* the job exceeds the memory limit */
	SURFER_CANCELED,
	SURFER_INTERNAL       /* a panic */
};

#ifndef SURFER_IMPLEMENTATION
/* Calls method on an object, or on 0, with JSON arguments. If background is 0 it runs
   on this thread, and cannot be canceled. Otherwise it returns SURFER_PENDING at once. */
int32_t surfer_call(char *method, uintptr_t object, char *arguments, int32_t background, surfer_message *message);

/* Waits up to timeout_ms for a pending call, and returns its status. */
int32_t surfer_wait(surfer_message *message, int32_t timeout_ms);

/* Frees an object or a result. A pending call is canceled, and awaited. */
int32_t surfer_release(uintptr_t handle);
#endif

#endif
