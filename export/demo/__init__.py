"""The pictures that the demo is given: sample photos, and a drawing for each of the other jobs."""
