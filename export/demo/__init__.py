"""The pictures that the demo is given: sample photos, a generated belt and a cluttered table."""
