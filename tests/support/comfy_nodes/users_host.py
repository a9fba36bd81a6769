"""A test-only node for what users' hosts add: the memory compiler's rules, and a fast kernel."""

import logging

from support.kernels import FastKernel
from support.lifetimes import under_lifetime_check


class UsersHost:
    RETURN_TYPES = ("MODEL",)
    FUNCTION = "patch"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"model": ("MODEL",)}}

    def patch(self, model):
        kernel = FastKernel()
        model, lifetimes = under_lifetime_check(kernel.chosen_for(model))

        def report(executor, *args, **keywords):
            result = executor(*args, **keywords)
            if lifetimes.blocks_seen and kernel.queries:
                logging.info("The lifetime check and the chosen kernel both ran.")
            return result

        model.add_wrapper_with_key("outer_sample", "users_host", report)
        return (model,)


NODE_CLASS_MAPPINGS = {"UsersHost": UsersHost}
