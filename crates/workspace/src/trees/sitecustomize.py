"""Makes Python import from a work tree wherever an editable install points at the user's checkout.

Python runs this after it has read the `.pth` files. planproof writes it for each tree, and puts its folder on PYTHONPATH.
"""

import os
import sys


def _redirect(checkout: str, tree: str) -> None:
    def in_tree(path: str) -> str:
        real = os.path.realpath(path) if os.path.isabs(path) else path
        is_source = (real + os.sep).startswith(checkout + os.sep)
        # An environment inside the checkout keeps its own packages.
        prefixes = (os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix))
        is_installed = any(real.startswith(prefix) for prefix in prefixes)
        return tree + real[len(checkout) :] if is_source and not is_installed else path

    here = os.path.dirname(__file__)
    sys.path[:] = [in_tree(path) for path in sys.path if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: in_tree(path) for package, path in mapping.items()})

    # This module hides any other of its name, so that one is run now.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if "PLANPROOF_CHECKOUT" in os.environ and "PLANPROOF_TREE" in os.environ:
    _redirect(os.environ["PLANPROOF_CHECKOUT"], os.environ["PLANPROOF_TREE"])
