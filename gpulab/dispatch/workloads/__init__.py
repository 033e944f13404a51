"""The paper's workloads. Each is one CUDA file, the same under every strategy."""
