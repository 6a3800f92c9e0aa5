"""Evaluation of the morphology of output files: `morph-eval` and `morph-probe compare`."""
