"""Internal: the compiler, the two devices, arrays, launches and their instruments."""
