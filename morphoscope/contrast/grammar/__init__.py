"""Generate contrastive pairs and source edits from the output of `morphdata.analysis`."""
