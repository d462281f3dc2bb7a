"""Finding copies among pictures: fingerprints propose pairs, and the aligned pictures confirm them."""
