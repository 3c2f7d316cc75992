//go:build !((linux || darwin) && (amd64 || arm64))

package mpi

import "errors"

var errUnsupported = errors.New("MPI needs Linux or macOS, on amd64 or arm64")

type library struct{ name string }

func loadLibrary() (*library, error)                { return nil, errUnsupported }
func (*library) start() (rank, size int, err error) { return 0, 0, errUnsupported }
func (*library) stop() error                        { return errUnsupported }
func (*library) allToAll(_, _ []int64) error        { return errUnsupported }
func (*library) transfer(_, _ [][]byte) error       { return errUnsupported }
