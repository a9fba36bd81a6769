"""The rules of ComfyUI's memory compiler, checked on a CPU by following each storage from birth to death.

In one forward pass, what a block makes may outlive that block only if it outlives the pass, and no block may
free what the pass made outside it.
"""

import contextlib
import traceback
import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# For each network, its blocks and the module that follows them.
_LAYOUTS = {
    "WanModel": ("blocks", "head"),
    "LTXAVModel": ("transformer_blocks", "norm_out"),
    "MiniMaxH3Model": ("blocks", "final_layer"),
}


def _storages(tree):
    found = (leaf.untyped_storage() for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor))
    return {storage.data_ptr(): storage for storage in found if storage.nbytes()}


class Lifetimes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.faults, self.blocks_seen = [], 0
        self._pass, self._block = None, None
        self._stream = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        given = _storages((args, kwargs))
        for address, storage in _storages(result).items():
            if address not in given:
                weakref.finalize(storage, self._freed, address, func, self._pass, self._block)
        return result

    def _freed(self, address, func, born_in, block):
        if address in self._stream:
            self._stream.remove(address)
        elif self._pass and (self._block != block if born_in is self._pass else block is not None):
            place = traceback.extract_stack(limit=2)[0]
            self.faults.append(f"{func} of block {block} was freed in block {self._block}, at {place}")

    @contextlib.contextmanager
    def watching(self, network):
        """Around one forward pass. A block's scope lasts until the next begins, as in the host's loop."""
        name = type(network).__name__
        blocks, after = (getattr(network, part) for part in _LAYOUTS[name])

        def enter(index, args):
            self._block = index
            self.blocks_seen += index is not None
            if name == "WanModel":  # Its blocks still replace their stream, which the others update in place.
                self._stream.update(_storages(args[0]))

        def leave(*_):
            self._pass = self._block = None

        with contextlib.ExitStack() as stack:
            for index, module in [*enumerate(blocks), (None, after)]:
                stack.enter_context(module.register_forward_pre_hook(lambda _, a, i=index: enter(i, a)))
            stack.enter_context(after.register_forward_hook(leave))
            stack.callback(leave)
            self._pass = object()
            with self:
                yield


def under_lifetime_check(model):
    """A clone whose passes fail as they would under the compiler, and the checker itself."""
    lifetimes = Lifetimes()

    def check(executor, *args, **keywords):
        with lifetimes.watching(executor.class_obj):
            result = executor(*args, **keywords)
        if lifetimes.faults:
            raise RuntimeError("The memory compiler would fail:\n" + "\n".join(lifetimes.faults))
        return result

    model = model.clone()
    model.add_wrapper_with_key("diffusion_model", "lifetimes", check)
    return model, lifetimes
