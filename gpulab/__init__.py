"""gpulab: a lab for irregular GPU programming, with a GPU or without one."""
