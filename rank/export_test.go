package rank

// ForceCheckpointAt makes the solve save a checkpoint at the given iteration.
func (o *Options) ForceCheckpointAt(iteration int) { o.forceCheckpointAt = iteration }
