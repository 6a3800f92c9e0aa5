"""A torch device that computes on the CPU, with a GPU's restrictions.

It rejects float64 and operands on the host, and counts the operations that would make the host
wait. Its registration cannot be undone, so only a separate process may call `register_device`.
"""

from functools import partial

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "simulated"
aten = torch.ops.aten
synchronizations = []
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# The host needs the values of these operations' results, or their shapes depend on values.
_SYNCHRONIZING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal}
_SYNCHRONIZING |= {aten._unique2, aten.unique_consecutive, aten.bincount}
_library = torch.library.Library("aten", "IMPL")


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, storage):
        if storage.dtype == torch.float64:
            raise TypeError(f"{NAME} does not support float64")
        tensor = cls._make_wrapper_subclass(
            cls,
            storage.shape,
            storage.stride(),
            storage.storage_offset(),
            dtype=storage.dtype,
            device=f"{NAME}:0",
        )
        tensor.values_on_host = storage
        return tensor

    def __repr__(self):
        return f"DeviceTensor({self.values_on_host})"

    def tolist(self):
        return self.detach().cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, _types, args=(), kwargs=None):
        return _run_operation(operation, *args, **kwargs or {})


def _run_operation(operation, *args, **kwargs):
    tensors = [value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)]
    family, target = operation.overloadpacket, torch.device(kwargs.get("device") or NAME)
    is_copy_to_host = target.type == "cpu" or (family is aten.copy_ and args[0].is_cpu)
    if family in _INDEXING:
        indices = [index for index in args[1] if index is not None]
        if any(index.dtype == torch.bool or index.is_cpu for index in indices):
            synchronizations.append(operation)
        operands = [args[0], *(value for value in args[2:] if isinstance(value, torch.Tensor))]
    else:
        operands = [] if family in (aten.copy_, aten._to_copy) else tensors
    if any(tensor.is_cpu and tensor.dim() for tensor in operands):
        raise RuntimeError(f"{operation} has operands on both cpu and {NAME}")
    if family in _SYNCHRONIZING or is_copy_to_host:
        synchronizations.append(operation)

    args, kwargs = tree_map_only(DeviceTensor, lambda value: value.values_on_host, (args, kwargs))
    result = operation(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
    if is_copy_to_host:
        return result
    if operation._schema.is_mutable and len(operation._schema.returns) == 1:
        return next(value for value in tensors if getattr(value, "values_on_host", None) is result)
    return tree_map_only(torch.Tensor, DeviceTensor, result)


def _copy_from_host(source, destination, _non_blocking=False):
    destination.values_on_host.copy_(source)
    return destination


def _run_on_host(operation):
    """For recurrent layers, which torch fuses on a device. Their lengths stay on the host."""

    def transfer(tensor):
        return _Transfer.apply(tensor) if tensor.is_floating_point() else tensor

    def run(*args):
        tensors = [value for value in tree_leaves(args) if isinstance(value, torch.Tensor)]
        if any(tensor.is_cpu and tensor.is_floating_point() for tensor in tensors):
            raise RuntimeError(f"{operation} has operands on both cpu and {NAME}")
        result = operation(*tree_map_only(torch.Tensor, transfer, args))
        return tree_map_only(torch.Tensor, transfer, result)

    return run


class _Transfer(torch.autograd.Function):
    """A copy to the other side that does not count as a synchronization."""

    @staticmethod
    def forward(_context, tensor):
        return DeviceTensor(tensor.clone()) if tensor.is_cpu else tensor.values_on_host.clone()

    backward = forward


def register_device():
    _setup_privateuseone_for_python_backend(NAME)
    for operation in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.start_step):
        _library.impl(operation, partial(_run_operation, operation), "PrivateUse1")
    _library.impl("_copy_from", _copy_from_host, "PrivateUse1")
    for operation in (aten.lstm.input, aten.lstm_cell.default, aten._pack_padded_sequence.default):
        _library.impl(operation, _run_on_host(operation), "AutogradPrivateUse1")
