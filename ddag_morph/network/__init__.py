"""Two small LSTMs, whose log-probability of each form is the prior of the SVMs."""
