"""Methods of named tuples that kernels can call, so that a kernel can be given its pieces."""

import functools
from typing import Any, cast

from numba import extending, types

from lexloom.runtime.kernel import Function, inline

_declared = set[str]()


def method(function: Function) -> Function:
    """A kernel is compiled for each class that it is given, with that class's method inlined.

    All methods of one name take the same arguments, and no tuple may have a field of that name.
    """
    if (name := function.__name__) not in _declared:
        _declared.add(name)

        @functools.wraps(function)
        def implementation(self: Any, *arguments: Any) -> Any:
            return getattr(self.instance_class, name)

        options = {"jit_options": cast(Any, inline(function)).targetoptions, "strict": False}
        declare = extending.overload_method(types.BaseNamedTuple, name, **options)
        declare(implementation)
    return function
