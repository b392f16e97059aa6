"""A command that fails names the cause and the remedy, without a traceback."""

import sys
from types import SimpleNamespace

import pytest

from photelm.cli import carry_out


def fail_with(monkeypatch, error):
    def fail(parameters):
        raise error

    monkeypatch.setattr(carry_out, "check_out", fail)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "the memory ran out"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"), "the GPU's memory ran out"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"), "the GPU's memory ran out"),
        (TimeoutError(), "TimeoutError"),
    ],
)
def test_an_error_is_never_empty(photelm, monkeypatch, error, words):
    fail_with(monkeypatch, error)
    assert photelm("run", "digits", fails=True).err.startswith(f"Error: {words}")


def test_a_bug_keeps_its_traceback(photelm, monkeypatch):
    fail_with(monkeypatch, RuntimeError("shapes differ"))
    with pytest.raises(RuntimeError, match="shapes differ"):
        photelm("run", "digits")


@pytest.mark.parametrize("command", ["run digits", "reproduce fiber", "reproduce multimodal"])
def test_endless_repeats_are_refused(photelm, command):
    assert "at most 1,000," in photelm(*command.split(), "--repeats", 10**9, fails=True).err


def test_a_missing_extra_is_installed_from_the_folder_in_any_shell(photelm, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert photelm("run", "digits", "--device", "cuda", fails=True).err.endswith('run: pip install ".[gpu]"\n')


@pytest.mark.parametrize(("cuda", "words"), [(None, "pytorch.org"), ("12.8", "driver")])
def test_a_build_without_cuda_is_told_from_a_missing_gpu(photelm, monkeypatch, cuda, words):
    torch = SimpleNamespace(__version__="2.9", version=SimpleNamespace(cuda=cuda))
    torch.cuda = SimpleNamespace(device_count=lambda: 0)
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert words in photelm("run", "digits", "--device", "cuda", fails=True).err
