"""The CPU backend. Its matrix products use oneDNN where that is faster than torch's default."""
