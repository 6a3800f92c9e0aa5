"""The device of the Triton tests: a GPU or, without one, the CPU in Triton's interpreter."""

import torch

HAS_GPU = torch.cuda.is_available()
TRITON_DEVICE = torch.device("cuda:0" if HAS_GPU else "cpu")
