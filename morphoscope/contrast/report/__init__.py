"""The joined report of probe, patching and contrastive results."""
