package mediawiki

import (
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// A linkBuffer holds the rows of pagelinks in a block. Their ids are looked up
// afterwards, in a short loop whose cache misses overlap.
type linkBuffer struct {
	pageIDs, targetIDs []uint32
	titleSources       []article
	titles             []titleEntry // the targets of titleSources, from rows with no target id
}

// readLinks builds the graph. A row names its target by pl_target_id since 2024, by pl_namespace and
// pl_title until 2023, and in between by either or both.
func (w *wiki) readLinks() error {
	t := w.tables["pagelinks"]
	idColumn, names := slices.Index(t.columns, "pl_target_id"), []string{"pl_from"}
	hasTitles := idColumn < 0 || slices.Contains(t.columns, "pl_title")
	if hasTitles {
		names = append(names, "pl_namespace", "pl_title")
	} else {
		w.pageIDs = nil
	}
	columns, err := t.findColumns(names...)
	if err != nil {
		return err
	}
	w.sources.compact()
	w.linkTargets.compact()
	options := w.Sink.BuildOptions
	options.DropRepeats = true
	builder := graph.NewBuilder(options)
	defer builder.Reset()
	buffers := make([]linkBuffer, parallel.ResolveThreadCount(w.Sink.Threads))
	err = t.readRows(w.Input, func(block *scan.Block) rowVisitor {
		b := buffers[block.Worker]
		return rowVisitor{func(r *row) error {
			pageID, err := r.getID(columns[0])
			targetID := uint32(0)
			if idColumn >= 0 && err == nil {
				targetID, err = r.getID(idColumn)
			}
			if targetID != 0 {
				b.pageIDs, b.targetIDs = append(b.pageIDs, pageID), append(b.targetIDs, targetID)
			} else if source := w.sources.get(pageID); hasTitles && source != 0 {
				b.titleSources, b.titles = append(b.titleSources, source), append(b.titles, newTitleEntry(r, columns[1], columns[2], 0))
			}
			return err
		}, func() error {
			sources, targets := w.resolveLinks(b)
			builder.AddBatch(block.Position, sources, targets, nil)
			w.Sink.EdgeCount.Add(int64(len(sources)))
			buffers[block.Worker] = linkBuffer{sources[:0], targets[:0], b.titleSources[:0], b.titles[:0]}
			return builder.Err()
		}}
	})
	if err != nil {
		return err
	}
	w.Sink.Notef("omitted %s to missing pages or other namespaces, and %s", humanize.FormatCount(w.lostCount.Load(), "link"),
		humanize.FormatCount(w.loopCount.Load(), "loop"))
	w.pageIDs, w.sources, w.targets, w.linkTargets = nil, nil, nil, nil
	w.Graph, err = builder.Build(w.Ctx, w.titles)
	return err
}

// resolveLinks overwrites the buffer with the edges between different nodes, and returns them.
func (w *wiki) resolveLinks(b linkBuffer) (sources, targets []article) {
	sources, targets = b.pageIDs[:0], b.targetIDs[:0]
	for i, pageID := range b.pageIDs {
		if source := w.sources.get(pageID); source != 0 {
			sources, targets = append(sources, source), append(targets, b.targetIDs[i])
		}
	}
	linkTargets := w.linkTargets
	for i, targetID := range targets {
		targets[i] = linkTargets.get(targetID)
	}
	sources, targets = append(sources, b.titleSources...), w.appendTargets(targets, b.titles)
	var count, lostCount, loopCount int64
	for i, source := range sources {
		switch target := targets[i]; {
		case target == 0:
			lostCount++
		case source == target:
			loopCount++
		default:
			sources[count], targets[count] = source-1, target-1
			count++
		}
	}
	w.lostCount.Add(lostCount)
	w.loopCount.Add(loopCount)
	return sources[:count], targets[:count]
}
