"""The recorder of JAX programs."""
