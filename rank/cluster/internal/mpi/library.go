//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A library is the system's MPI. Handles are pointers in Open MPI, and small integers
// in MPICH and its derivatives; either fits in a register.
type library struct {
	name         string
	handle       uintptr
	world, byte  uintptr
	initThread   func(argc, argv uintptr, required int32, provided *int32) int32
	finalize     func() int32
	rank, size   func(comm uintptr, out *int32) int32
	alltoall     func(send *int64, sendCount int32, sendType uintptr, recv *int64, recvCount int32, recvType, comm uintptr) int32
	isend, irecv func(data *byte, count int32, datatype uintptr, peer, tag int32, comm uintptr, request *uint64) int32
	wait         func(request *uint64, status *[8]uint64) int32
	requests     []uint64 // on the heap, which does not move
	status       [8]uint64
}

const (
	mpichWorld = 0x44000000
	mpichByte  = 0x4c00010d
)

// listCandidates lists the libraries to try, starting with the launcher's
// implementation.
func listCandidates() []string {
	if path := os.Getenv(libraryVariable); path != "" {
		return []string{path}
	}
	open, mpich := []string{"libmpi.so.40"}, []string{"libmpich.so.12", "libmpi.so.12"}
	rest := []string{"libmpi.so"}
	if runtime.GOOS == "darwin" {
		open, mpich, rest = nil, nil, []string{"libmpi.dylib", "/opt/homebrew/lib/libmpi.dylib"}
	}
	if os.Getenv("PMI_SIZE") != "" && os.Getenv("OMPI_COMM_WORLD_SIZE") == "" {
		open, mpich = mpich, open
	}
	return slices.Concat(open, mpich, rest)
}

// loadLibrary finds the library and binds the few calls that are used.
func loadLibrary() (*library, error) {
	// UCX would otherwise take over the signals that the Go runtime relies on.
	if err := errors.Join(os.Setenv("UCX_ERROR_SIGNALS", ""), os.Setenv("UCX_DEBUG_SIGNO", "0")); err != nil {
		return nil, err
	}
	var first error
	for _, name := range listCandidates() {
		handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL) // its plugins need its symbols
		if err == nil {
			return bindSymbols(name, handle)
		}
		if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("no MPI library was found (%w): install Open MPI or MPICH, or name one in %s", first, libraryVariable)
}

func bindSymbols(name string, handle uintptr) (*library, error) {
	l := &library{name: name, handle: handle, world: mpichWorld, byte: mpichByte}
	if world, err := purego.Dlsym(handle, "ompi_mpi_comm_world"); err == nil {
		l.world = world
		l.byte, _ = purego.Dlsym(handle, "ompi_mpi_byte")
	}
	for symbol, function := range map[string]any{
		"MPI_Init_thread": &l.initThread, "MPI_Finalize": &l.finalize, "MPI_Comm_rank": &l.rank, "MPI_Comm_size": &l.size,
		"MPI_Alltoall": &l.alltoall, "MPI_Isend": &l.isend, "MPI_Irecv": &l.irecv, "MPI_Wait": &l.wait,
	} {
		address, err := purego.Dlsym(handle, symbol)
		if err != nil {
			return nil, fmt.Errorf("%s is not an MPI library: it lacks %s", name, symbol)
		}
		purego.RegisterFunc(function, address)
	}
	return l, nil
}

// checkStatus converts MPI return codes to an error. By default, MPI aborts the job
// instead of returning one.
func (l *library) checkStatus(codes int32) error {
	if codes != 0 {
		return fmt.Errorf("a call to %s failed", l.name)
	}
	return nil
}

// start joins the job, and returns this process's number and how many there are.
func (l *library) start() (rank, size int, err error) {
	const funneled = 1 // there are other threads, but only this one calls MPI
	out := new([3]int32)
	err = l.checkStatus(l.initThread(0, 0, funneled, &out[0]) | l.rank(l.world, &out[1]) | l.size(l.world, &out[2]))
	return int(out[1]), int(out[2]), err
}

// stop finalizes MPI. MPICH notifies its launcher only in a C atexit handler, which Go
// never runs, and the launcher then kills the other processes. Unloading the library
// runs that handler.
func (l *library) stop() error {
	if err := l.checkStatus(l.finalize()); err != nil || l.world != mpichWorld {
		return err
	}
	return purego.Dlclose(l.handle)
}

// allToAll sends a number to each process, and gets one from each.
func (l *library) allToAll(send, recv []int64) error {
	const size = int32(unsafe.Sizeof(send[0]))
	return l.checkStatus(l.alltoall(&send[0], size, l.byte, &recv[0], size, l.byte, l.world))
}

// transfer sends a message to each process and receives one from each, in chunks,
// since a count has 31 bits. Both sides know the lengths.
func (l *library) transfer(send, recv [][]byte) error {
	chunks := 0
	for peer := range send {
		chunks += len(send[peer])/maxMessageBytes + len(recv[peer])/maxMessageBytes + 2
	}
	l.requests = slices.Grow(l.requests[:0], chunks)
	var codes int32
	for direction, messages := range [...][][]byte{recv, send} {
		begin := l.irecv
		if direction == 1 {
			begin = l.isend
		}
		for peer, message := range messages {
			for part := range slices.Chunk(message, maxMessageBytes) {
				l.requests = append(l.requests, 0)
				codes |= begin(&part[0], int32(len(part)), l.byte, int32(peer), 0, l.world, &l.requests[len(l.requests)-1])
			}
		}
	}
	for i := range l.requests {
		codes |= l.wait(&l.requests[i], &l.status)
	}
	runtime.KeepAlive(send)
	runtime.KeepAlive(recv)
	return l.checkStatus(codes)
}
