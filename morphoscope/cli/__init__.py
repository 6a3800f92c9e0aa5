"""Argument parsing for every command."""
