"""The workstation side: training, export and evaluation."""
