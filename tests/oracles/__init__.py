"""Short numpy definitions of the two papers' encoders and distances, to which the C kernels are held."""
