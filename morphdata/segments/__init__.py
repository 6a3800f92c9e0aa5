"""Translation files as segments, which are edited in place so that all other bytes are kept."""
