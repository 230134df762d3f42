"""Measuring tensors that lie on an accelerator, with no wait for each op."""
