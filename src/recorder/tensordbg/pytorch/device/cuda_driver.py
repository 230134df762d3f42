"""Compiles and launches kernels through NVRTC and CUDA's driver, both of which PyTorch has loaded already."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p

import torch

LONGEST_ARGUMENT = 256


class CudaError(RuntimeError):
    pass


def _call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    if status := getattr(library, name)(*arguments):
        raise CudaError(f"{name} failed with status {status}")


class CudaDriver:
    """For one GPU, and one thread at a time."""

    def __init__(self, device: torch.device) -> None:
        self._index = device.index
        self._cuda = ctypes.CDLL("libcuda.so.1")
        self._nvrtc = ctypes.CDLL(f"libnvrtc.so.{torch.version.cuda.partition('.')[0]}")
        handle, self._context = ctypes.c_int(), c_void_p()
        _call(self._cuda, "cuDeviceGet", byref(handle), self._index)
        _call(self._cuda, "cuDevicePrimaryCtxRetain", byref(self._context), handle)
        self._argument = ctypes.create_string_buffer(LONGEST_ARGUMENT)
        self._arguments = (c_void_p * 1)(ctypes.addressof(self._argument))

    def _call_in_context(self, name: str, *arguments: object) -> None:
        """The thread's current GPU may be another, or none."""
        _call(self._cuda, "cuCtxPushCurrent_v2", self._context)
        try:
            _call(self._cuda, name, *arguments)
        finally:
            self._cuda.cuCtxPopCurrent_v2(byref(c_void_p()))

    def _machine_code(self, source: str) -> ctypes.Array[ctypes.c_char]:
        program, size = c_void_p(), c_size_t()
        target = "--gpu-architecture=sm_{}{}".format(*torch.cuda.get_device_capability(self._index))
        _call(self._nvrtc, "nvrtcCreateProgram", byref(program), source.encode(), None, 0, None, None)
        try:
            _call(self._nvrtc, "nvrtcCompileProgram", program, 1, byref(c_char_p(target.encode())))
            _call(self._nvrtc, "nvrtcGetCUBINSize", program, byref(size))
            code = ctypes.create_string_buffer(size.value)
            _call(self._nvrtc, "nvrtcGetCUBIN", program, code)
            return code
        finally:
            self._nvrtc.nvrtcDestroyProgram(byref(program))

    def compile(self, source: str, names: Sequence[str]) -> list[object]:
        module, kernels = c_void_p(), [c_void_p() for _ in names]
        self._call_in_context("cuModuleLoadData", byref(module), self._machine_code(source))
        for name, kernel in zip(names, kernels):
            self._call_in_context("cuModuleGetFunction", byref(kernel), module, name.encode())
        return [*kernels]

    def current_stream(self) -> int:
        return torch._C._cuda_getCurrentRawStream(self._index)

    def launch(self, kernel: object, blocks: int, threads: int, stream: int, argument: bytes) -> None:
        """The kernel takes one struct."""
        self._argument.raw = argument
        shape = blocks, 1, 1, threads, 1, 1
        self._call_in_context("cuLaunchKernel", kernel, *shape, 0, c_void_p(stream), self._arguments, None)
