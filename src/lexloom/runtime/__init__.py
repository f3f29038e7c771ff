"""What compiled code runs on: the kernel decorator, threads, BLAS and random bits."""
