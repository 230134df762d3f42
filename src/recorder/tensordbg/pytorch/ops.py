"""What each of PyTorch's ops reads and writes, from its schema and from what schemas leave out."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch._C import DispatchKey

from tensordbg.provenance import Traits
from tensordbg.pytorch.dispatch_keys import has_kernel, with_all_features, with_basic_features


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ALLOCATES = _names("empty empty_like empty_strided empty_permuted new_empty new_empty_strided")
# These move no values, though their schemas do not say that they are views.
MOVES_NOTHING = _names(
    "_unsafe_view unsafe_split unsafe_split_with_sizes unsafe_chunk set_ resize_ resize_as_ _resize_output_ "
    "record_stream is_pinned is_same_size _has_compatible_shallow_copy_type _has_same_storage_numel is_set_to "
    "sym_size sym_stride sym_numel sym_storage_offset size stride numel dim storage_offset is_contiguous "
    "_nested_tensor_size _nested_tensor_strides _nested_tensor_storage_offsets _coalesced_ _nnz is_coalesced "
    "sparse_dim dense_dim _use_cudnn_ctc_loss _fused_sdp_choice _wrap_tensor_autograd"
)
# The backward of these computes or copies, so it must know their line. Another view's belongs to the next op.
VIEWS_WITH_GRADIENTS = _names(
    "expand slice select split split_with_sizes unbind as_strided diagonal unfold unsafe_split unsafe_split_with_sizes"
)
# Of the first argument, only the shape matters.
IGNORES_FIRST = _names(
    "copy fill zero normal uniform bernoulli random exponential cauchy geometric log_normal "
    "zeros_like ones_like full_like rand_like randn_like randint_like new_zeros new_ones new_full "
    "_new_zeros_with_same_feature_meta"
)
# These write some elements of their first argument, and compute nothing from the others.
WRITES_SOME = _names("index_put _index_put_impl index_copy index_fill scatter masked_scatter masked_fill put")
BATCH_NORMS = _names(
    "native_batch_norm cudnn_batch_norm miopen_batch_norm"
)  # update statistics that they do not declare

# A NaN among the inputs of these fails an assertion on a GPU.
ASSERTS_ON_DEVICE = _names("multinomial binary_cross_entropy bernoulli poisson")

_DIVISORS = dict(div=1, true_divide=1, floor_divide=1, reciprocal=0, rsqrt=0, addcdiv=2)
_ONLY_POLES = _names(
    "log log2 log10 log1p xlogy special_xlog1py special_entr atanh erfinv logit lgamma digamma polygamma special_ndtri "
    "logsumexp _ctc_loss _scaled_dot_product_flash_attention_for_cpu linalg_slogdet _linalg_slogdet"
)
_HAS_SCRATCH = re.compile(r"_scaled_dot_product_.*(?<!_backward)|_\w+_attention_forward|_ctc_loss")
_TAKES_MASKS = re.compile(r"(attention|ctc_loss|log_softmax|nll_loss|max_pool).*_backward")
_EXPONENTIALS = _names("exp exp2 expm1 cosh sinh")
_ALSO_ELEMENTWISE = _names(
    "_to_copy copy clone where masked_fill floor_divide threshold_backward _conj_physical "
    "_amp_foreach_non_finite_check_and_unscale"
)
# The commonest overloads whose binding in Python takes the schema's own arguments. It parses them in half the time.
_BOUND = _names(
    "view.default t.default detach.default transpose.int expand.default clone.default mm.default bmm.default "
    "addmm.default add.Tensor mul.Tensor div.Tensor sqrt.default add_.Tensor mul_.Tensor lerp_.Scalar "
    "addcmul_.default addcdiv_.default sum.dim_IntList native_layer_norm.default masked_fill.Scalar cat.default"
)


class Kind(enum.Enum):
    COMPUTES = enum.auto()
    VIEW = enum.auto()
    ALLOCATES = enum.auto()
    LITERAL = enum.auto()  # its argument was filled by torch.tensor or by NumPy
    ITEM = enum.auto()
    COLLECTIVE = enum.auto()
    COMPOSITE = enum.auto()  # reaches a mode whole only where autograd is off, as under inference_mode


class Argument(NamedTuple):
    position: int
    name: str
    written: bool = False

    def value(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return args[self.position] if self.position < len(args) else kwargs.get(self.name)


def _is_operand(argument: torch.Argument) -> bool:
    return any(word in str(argument.type) for word in ("Tensor", "number", "float")) and "scales" not in argument.name


def _binding(name: str) -> Any:
    """A function where there is one: unlike a method, it takes a number as its first operand."""
    return getattr(torch._C._VariableFunctions, name, None) or getattr(torch._C.TensorBase, name)


def _is_composite(func: Any) -> bool:
    own = DispatchKey.CPU, DispatchKey.CUDA, DispatchKey.CompositeExplicitAutograd
    return has_kernel(func, DispatchKey.CompositeImplicitAutograd) and not has_kernel(func, *own)


class Op:
    def __init__(self, func: Any) -> None:
        self.func = func  # keeps its id from being reused
        namespace, _, self.short_name = func._schema.name.partition("::")
        self.name = f"{namespace}.{self.short_name}"
        self.is_foreach = self.short_name.startswith(("_foreach_", "_fused_ada", "_fused_sgd", "_amp_foreach"))
        self.stem = stem = self.short_name.removeprefix("_foreach_").rstrip("_")
        self.kind = self._kind(namespace)
        self.call = self._way_to_call(namespace)
        if self.kind is Kind.COMPOSITE:
            parts = functools.partial(func._op_dk, DispatchKey.CompositeImplicitAutograd)
            self.call_parts = with_all_features(func, parts)

        arguments = list(enumerate(func._schema.arguments))
        self.arguments = {a.name: Argument(i, a.name) for i, a in arguments}
        self.writes = [Argument(i, a.name, True) for i, a in arguments if a.alias_info and a.alias_info.is_write]
        written = {argument.position for argument in self.writes}
        self.reads = [Argument(i, a.name, i in written) for i, a in arguments if _is_operand(a) and not a.is_out]
        draws_from_first = stem in ("normal", "bernoulli") and 0 not in written and "p" not in self.arguments
        if stem in IGNORES_FIRST and self.reads and not draws_from_first:
            del self.reads[0]
        if stem == "rrelu_with_noise":
            del self.reads[1]  # it only writes the noise
        self.writes_some = stem in WRITES_SOME and 0 in written
        self.has_beta = "beta" in self.arguments and stem.endswith(("mm", "mv", "addr"))
        self.returns_writes = bool(self.writes) and all(r.alias_info for r in func._schema.returns)

        elementwise = stem in _ALSO_ELEMENTWISE or torch.Tag.pointwise in func.tags
        self.traits = Traits(
            elementwise=elementwise or (self.short_name.startswith("_foreach_") and stem not in ("norm", "max")),
            taken_if_true=1 if stem == "where" else None,
            divisor=_DIVISORS.get(stem),
            is_power=stem == "pow",
            only_poles=stem in _ONLY_POLES,
            is_exp=stem in _EXPONENTIALS,
            has_scratch=namespace == "aten" and bool(_HAS_SCRATCH.fullmatch(stem)),
            takes_masks=namespace == "aten" and bool(_TAKES_MASKS.search(stem)),
            clamps=stem in ("clamp", "clamp_max", "minimum", "hardtanh", "nan_to_num"),
        )
        self.in_place = written == {0}
        self.asserts_on_device = stem in ASSERTS_ON_DEVICE
        may_write = bool(written) or stem in BATCH_NORMS or namespace != "aten"  # other schemas may not say so
        self.is_read_beforehand = may_write or self.asserts_on_device
        self.reads_target = self.in_place and bool(self.reads) and self.reads[0].written
        self.needs_no_record = self.kind is Kind.VIEW and stem not in VIEWS_WITH_GRADIENTS

        # For the quick path. The positions are by the number of arguments given.
        is_simple = stem not in BATCH_NORMS and (self.short_name.startswith("_foreach_") or not self.is_foreach)
        self.is_quick = self.kind in (Kind.COMPUTES, Kind.ITEM) and is_simple and (self.in_place or not written)
        self.is_item = self.kind is Kind.ITEM
        self.returns_tensor = [str(r.type) for r in func._schema.returns] == ["Tensor"] and not self.is_foreach
        self.other_reads = self.reads[self.reads_target :]
        self.keywords_read = [a.name for a in self.other_reads if func._schema.arguments[a.position].kwarg_only]
        counts = range(len(arguments) + 1)
        self.positions_read = [[a.position for a in self.other_reads if a.position < count] for count in counts]

    def _kind(self, namespace: str) -> Kind:
        name = self.short_name
        if namespace in ("prim", "profiler") or name in MOVES_NOTHING or torch.Tag.inplace_view in self.func.tags:
            return Kind.VIEW
        if _is_composite(self.func):
            return Kind.COMPOSITE
        if namespace in ("c10d", "_c10d_functional"):
            return Kind.COLLECTIVE
        if name in ("lift_fresh", "lift_fresh_copy"):
            return Kind.LITERAL
        if name == "_local_scalar_dense":
            return Kind.ITEM
        return Kind.ALLOCATES if name in ALLOCATES else Kind.VIEW if self.func.is_view else Kind.COMPUTES

    def _way_to_call(self, namespace: str) -> Callable[..., Any]:
        func = self.func
        if str(func).removeprefix("aten.") in _BOUND:
            return _binding(self.short_name)
        calls_no_ops = namespace == "aten" and torch.Tag.pointwise in func.tags and has_kernel(func, DispatchKey.CPU)
        if calls_no_ops or self.kind not in (Kind.COMPUTES, Kind.COMPOSITE):
            return func._op
        return with_basic_features(func._op) if namespace == "aten" else with_all_features(func, func._op)

    def arguments_read(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Argument]:
        if self.name == "fsdp.all_gather_copy_in":  # it writes its own part of the buffer, which it returns first
            return self.reads[:1]
        if self.stem == "_fused_sgd" and kwargs.get("is_first_step"):
            return [argument for argument in self.reads if argument.name != "momentum_buffer_list"]
        ignores_first = self.has_beta and kwargs.get("beta") == 0
        return self.reads[1:] if ignores_first else self.reads

    def arguments_written(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Argument]:
        if self.stem in BATCH_NORMS and self.arguments["training"].value(args, kwargs):
            running = [self.arguments[name]._replace(written=True) for name in ("running_mean", "running_var")]
            return self.writes + running
        return self.writes
