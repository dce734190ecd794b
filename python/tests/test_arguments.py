"""Every call of `api_calls`, with one argument at a time in another layout or simply wrong."""

import inspect
import sys

import numpy as np
import pytest
from api_calls import CALLS, figures

import cavity


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "Fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "widest": lambda array: array.astype(np.longdouble if array.dtype.kind == "f" else np.int64),
    "objects": lambda array: array.astype(object),
    "list": np.ndarray.tolist,
}
WRONG_ARRAYS = {
    "text": lambda array: np.full(array.shape, "?"),
    "complex": lambda array: array + 1j,
    "dates": lambda array: np.zeros(array.shape, "datetime64[s]"),
    "records": lambda array: np.zeros(array.shape, "i4,i4"),
    "ragged": lambda _: [[1, 0], [[1], 0, 1]],
    "NaN": lambda array: np.full(array.shape, np.nan),
    "masked": lambda array: np.ma.masked_array(array, True),
    "object": lambda _: object(),
}
WRONG_VALUES = {"text": "?", "complex": 1j, "NaN": np.nan, "object": object(), "array": np.ones((2, 5)) / 2}
# Some arguments take these, so they need not be refused.
ODD_SHAPES = {
    "none": lambda _: None,
    "number": lambda array: array.flat[0],
    "empty": lambda array: array[:0],
    "no columns": lambda array: array[..., :0],
    "longer": lambda array: np.concatenate([array, array], axis=-1),
    "flat": np.ravel,
    "deeper": lambda array: np.stack([[array] * 2] * 3),
}
ODD_VALUES = {"none": None, "negative": -1, "huge": 2**70, "list": [1], "bytes": b"1", "surrogate": "\udc80"}


def variants(name, of_arrays, of_others):
    """Yields a label and a function that makes the call so."""
    function, arguments = CALLS[name]
    for key, value in arguments.items():
        is_array = isinstance(value, np.ndarray)
        for label, change in (of_arrays if is_array else of_others).items():
            changed = {**arguments, key: change(value) if is_array else change}
            yield f"{key} {label}", lambda changed=changed: function(**changed)


def outcome(call):
    try:
        call()
    except cavity.InputError:
        return "refused"
    except Exception as error:
        return repr(error)[:200]
    return "accepted"


def public_functions():
    """Those that take an argument. The plots have tests of their own, and any value will do for a switch."""
    modules = [cavity, cavity.sinter, *filter(inspect.ismodule, map(vars(cavity).get, cavity.__all__))]
    named = [getattr(module, name) for module in modules for name in module.__all__]
    for kind in filter(inspect.isclass, named.copy()):
        is_made_by_users = not hasattr(kind, "__dataclass_fields__")
        named += [
            getattr(member, "__func__", member)
            for name, member in inspect.getmembers(kind)
            if not name.startswith(("_", "plot")) or (name == "__init__" and is_made_by_users)
        ]
    return {
        function
        for function in filter(inspect.isfunction, named)
        if function.__module__.startswith("cavity")
        and inspect.signature(function).parameters.keys() - {"self"}
    } - {cavity.show_progress}


def test_every_public_function_has_a_call():
    called = set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code))
    try:
        for function, arguments in CALLS.values():
            function(**arguments)
    finally:
        sys.setprofile(None)
    assert [each.__qualname__ for each in public_functions() if each.__code__ not in called] == []


@pytest.mark.parametrize("name", CALLS)
def test_layout_changes_nothing(name):
    function, arguments = CALLS[name]
    before = figures(arguments)
    result = function(**arguments)
    assert figures(arguments) == before
    for label, call in variants(name, LAYOUTS, {}):
        if label == "A Fortran" and hasattr(result, "x"):  # Read in place, so the sums run in another order.
            np.testing.assert_allclose(call().x, result.x, rtol=1e-9, atol=1e-12)
        else:
            assert figures(call()) == figures(result), label


@pytest.mark.parametrize("name", CALLS)
def test_wrong_types_are_refused(name):
    outcomes = {label: outcome(call) for label, call in variants(name, WRONG_ARRAYS, WRONG_VALUES)}
    assert {label: found for label, found in outcomes.items() if found != "refused"} == {}


@pytest.mark.parametrize("name", CALLS)
def test_odd_shapes_are_answered_or_refused(name):
    outcomes = {label: outcome(call) for label, call in variants(name, ODD_SHAPES, ODD_VALUES)}
    assert {label: found for label, found in outcomes.items() if found not in ("refused", "accepted")} == {}
