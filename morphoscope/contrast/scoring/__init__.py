"""Contrastive scoring: compare the log-probabilities of a correct and an incorrect sentence."""
