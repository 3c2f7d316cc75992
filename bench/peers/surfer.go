package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/surferrank/surfer/ingest"
)

// surferRun holds the measurements of one surfer process.
type surferRun struct {
	Passes     float64
	Seconds    struct{ Load, Solve float64 }
	wall, peak float64
}

// runSurfer ranks the files into scores.tsv.
func (c *benchmark) runSurfer(files []string, threads, top int, args ...string) (run surferRun, err error) {
	scores, err := os.Create(filepath.Join(c.dir, "scores.tsv"))
	if err != nil {
		return run, err
	}
	defer scores.Close()
	args = append(args, "--quiet", "--report", "/dev/stderr", "--threads", strconv.Itoa(threads), fmt.Sprint("--damping=", c.damping))
	if c.IDs == denseIDs {
		args = append(args, "--dense-ids")
	}
	if c.from != "" {
		args = append(args, "--from", c.from)
	}
	if top > 0 {
		args = append(args, "--top", strconv.Itoa(top))
	}
	cmd := newCommand(c.ctx, threads, c.surfer, slices.Concat([]string{"rank"}, args, files)...)
	var report bytes.Buffer
	cmd.Stdout, cmd.Stderr = scores, &report
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return run, fmt.Errorf("surfer: %w: %s", err, &report)
	}
	run.wall, run.peak = time.Since(start).Seconds(), peakBytes(cmd.ProcessState)
	err = json.Unmarshal(report.Bytes(), &run)
	return run, err
}

// tolFlag asks Surfer to prove the i-th error. Total variation is half of L1.
func (c *benchmark) tolFlag(i int) string { return fmt.Sprint("--tol=", c.errors[i]/2) }

// checkSurfer measures Surfer's true errors. Its scores are deterministic, so
// one run suffices.
func (c *benchmark) checkSurfer() error {
	indexOf, err := loadNameIndex(c.IDs, c.namesPath())
	reference, errReference := readVector(c.referencePath())
	if err := errors.Join(err, errReference); err != nil {
		return err
	}
	for i, target := range c.errors {
		if _, err := c.runSurfer(c.files, c.threads, 0, c.tolFlag(i)); err != nil {
			return err
		}
		x := make([]float64, len(reference))
		if err := ingest.ScanValues(c.ctx, filepath.Join(c.dir, "scores.tsv"), ingest.ValueOptions{}, func(name []byte, score float64) error {
			x[indexOf(string(name))] = score
			return nil
		}); err != nil {
			return err
		}
		if c.surferErrors = append(c.surferErrors, trueError(x, reference)); !(c.surferErrors[i] <= target+referenceError) {
			return fmt.Errorf("surfer's true error is %g, above the %g it claims", c.surferErrors[i], target)
		}
	}
	return nil
}

func (c *benchmark) timeSurfer() error {
	plain := func(program string, threads, i int) (surferRun, error) {
		run, err := c.runSurfer(c.files, threads, c.top, c.tolFlag(i))
		c.addErrorSample(c.formatMeasureName("solve", i), program, run.Seconds.Solve, run.Passes, c.surferErrors[i])
		if c.includesMeasure("file") {
			c.addErrorSample(c.formatMeasureName("file", i), program, run.wall, run.Passes, c.surferErrors[i])
		}
		if i == 0 {
			c.addSample(loadMeasure, program, run.Seconds.Load)
		}
		return run, err
	}
	var errs []error
	if c.includesMeasure("threads") {
		_, err := plain(oneThread, 1, 0)
		errs = append(errs, err)
	}
	peak := 0.0
	for i := range c.errors {
		run, err := plain(surferName, c.threads, i)
		peak, errs = max(peak, run.peak), append(errs, err)
		if c.includesMeasure("gzip") {
			run, err := c.runSurfer(c.gzipFiles, c.threads, c.top, c.tolFlag(i))
			c.addErrorSample(c.formatMeasureName("gzip", i), surferName, run.wall, run.Passes, c.surferErrors[i])
			peak, errs = max(peak, run.peak), append(errs, err)
		}
	}
	if c.includesMeasure("pass") {
		run, err := c.runSurfer(c.files, c.threads, 1, "--iterations", strconv.Itoa(powerPasses))
		c.addSample(passMeasure, surferName, run.Seconds.Solve/powerPasses)
		errs = append(errs, err)
	}
	c.addSample(memoryMeasure, surferName, peak)
	return errors.Join(errs...)
}
