"""The SIMD layer, the compile policy, the thread pool and every compiled loop."""
