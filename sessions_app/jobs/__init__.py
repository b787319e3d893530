"""Background work: probing, thinning old data and repricing."""
