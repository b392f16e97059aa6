"""mkdocstrings reads the source without running it. This gives it the docstrings that `shares_options` completes."""

import inspect
from pkgutil import resolve_name

import griffe


class SharedOptions(griffe.Extension):
    def on_instance(self, *, obj, **_):
        decorators = getattr(obj, "decorators", ())
        if any(decorator.callable_path.endswith("shares_options") for decorator in decorators):
            # Unwrapped, since the signature in the source has `**roles` in place of those options.
            obj.docstring.value = inspect.unwrap(resolve_name(obj.path)).__doc__.strip()
