"""Runs and profiles the device runtime on emulated boards. `firmware_sim.profiling` is the way in from a script."""
