"""The camera loop, its events and its outputs."""
