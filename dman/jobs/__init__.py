"""Operations on a whole dataset: prediction, analysis, sweeps and resumable output."""
