"""Compile every Triton kernel for NVIDIA GPUs, without one, and print each kernel's name.

The verification checks run on CPU tensors, and each launch is replaced by a compilation.
Usage: compile_kernels.py COMPUTE_CAPABILITY DTYPE
"""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from fairseq_plugins.kernels import checks
from fairseq_plugins.kernels.triton.backend import TritonBackend

CASES = [
    (checks.check_encoder_layer, True, {"size": 500, "direction_count": 2}),
    (checks.check_decoder, True, {"size": 1000, "layer_count": 3}),
    (checks.check_output_loss, True, {"vocabulary_size": 30_003}),
    (checks.check_decoder_step, False, {"size": 1000}),
]
assemblies = {}
launch_kernel = JITFunction.run


def compile_launch(kernel, *arguments, **options):
    compiled = launch_kernel(kernel, *arguments, **options | {"warmup": True})
    assert compiled.asm["cubin"]
    assemblies[kernel.__name__] = compiled.asm["ptx"]


def main():
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", int(sys.argv[1]), 32),
    )
    triton.runtime.driver.set_active(driver)
    JITFunction.run = compile_launch
    backend, dtype = TritonBackend(), getattr(torch, sys.argv[2])
    for check, needs_gradient, sizes in CASES:
        with torch.set_grad_enabled(needs_gradient):
            check(backend, checks.RandomInputs(torch.device("cpu"), dtype, dtype), **sizes)
    backend.select_candidates(torch.zeros(2, 30_000, dtype=dtype), 4, 10, 1.0)
    for name, assembly in assemblies.items():
        print(name, "vectorized" if "ld.global.v" in assembly else "scalar")


if __name__ == "__main__":
    main()
