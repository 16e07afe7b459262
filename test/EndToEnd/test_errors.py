"""A program or a call that is wrong gets a status and a message with the values."""

import numpy as np
import pytest

from kxtest import native
from kxtest.text import matmul_text, qr_text
from targets import (
    CPU,
    DEVICES,
    on,
)


def message_of(status, function, *arguments, **options):
    with pytest.raises(native.KxError) as raised:
        function(*arguments, **options)
    assert raised.value.status == status
    return str(raised.value)


def test_a_syntax_error_has_its_place():
    assert "text:2:" in message_of(native.COMPILE_ERROR, CPU.compile, "\nfunc.func }")


def test_an_unsupported_type_is_named():
    assert "i32" in message_of(
        native.COMPILE_ERROR, CPU.compile, qr_text((4, 4), "i32")
    )


def test_static_sizes_that_differ_do_not_compile():
    text = matmul_text((4, 17), (19, 4), "f32")
    message = message_of(native.COMPILE_ERROR, CPU.compile, text)
    assert "17" in message
    assert "19" in message


@on(*DEVICES)
def test_dynamic_sizes_that_differ_write_nothing(target):
    program = target.compile(matmul_text((4, None), (None, 4), "f32"))
    a, b, d = (np.ones(shape, np.float32) for shape in [(4, 17), (19, 4), (4, 4)])
    message = message_of(native.INVALID_ARGUMENT, program, a, b, outputs=[d])
    assert "17" in message
    assert "19" in message
    assert (d == 1).all()


@on(*DEVICES)
def test_buffers_are_checked(target):
    program = target.compile(qr_text((None, 10, 5), "f32"))
    a = np.ones((3, 10, 5), np.float32)
    assert "f64" in message_of(native.INVALID_ARGUMENT, program, a.astype(np.float64))
    assert "9" in message_of(native.INVALID_ARGUMENT, program, a[:, :9])
    short = [np.ones_like(a), np.ones((2, 5), np.float32)]
    assert "2" in message_of(native.INVALID_ARGUMENT, program, a, outputs=short)
    assert all((each == 1).all() for each in short)


@on(*DEVICES)
def test_an_output_needs_contiguous_rows(target):
    program = target.compile(qr_text((10, 5), "f32"))
    a, h, tau = (np.ones(shape, np.float32) for shape in [(10, 5), (5, 10), 5])
    message = message_of(native.INVALID_ARGUMENT, program, a, outputs=[h.T, tau])
    assert "output 0 has stride 10" in message
