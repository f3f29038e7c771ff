"""Exports a model as WebAssembly, by compiling the kernels that Python runs."""
