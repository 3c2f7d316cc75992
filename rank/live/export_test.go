package live

import (
	"bytes"
	"context"
)

// LoadBytes is Load from memory, with the default options.
func LoadBytes(ctx context.Context, data []byte) (*Graph, error) {
	return read(ctx, bytes.NewReader(data), int64(len(data)), DefaultOptions())
}
