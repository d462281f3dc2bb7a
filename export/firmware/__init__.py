"""A gallery as C: the library, the gallery as constant data, and the files that build them."""
