"""Runs and profiles the device runtime on emulated boards."""
