"""numba's compiler, made to do each piece of work once. docs/architecture.md has what that buys."""

import contextlib
import gc
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, ClassVar

from llvmlite import binding as llvm
from numba.core import codegen, compiler

from stream_skel.jit import progress


class _Library(codegen.JITCodeLibrary):
    """A kernel's code, optimised in one pass where numba takes three.

    Loops are not unrolled: those that matter are written in `lanes`, and unrolled by hand.
    """

    def _pass_builder(self) -> Any:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        return llvm.create_pass_builder(self._codegen._tm, tuning)

    def _optimize_functions(self, module: Any) -> None:
        """Put the variables in registers, so that less code is copied into each caller."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.add_refprune_pass()
                passes.run(function, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _InnerLibrary(_Library):
    """Code that is only linked into the kernels that call it.

    numba would optimise and assemble each function again at every level of calls above it.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # All that numba asks of it is to store a pointer in the machine code, and there is none.
        return SimpleNamespace(set_env=lambda *_: None)


class KernelCompiler(compiler.Compiler):
    """Compiles a function that Python can call. numba runs one compiler at a time."""

    library: ClassVar[type[_Library]] = _Library

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        return super().define_pipelines()

    def compile_extra(self, function: Any) -> Any:
        with _compiling(function.__name__):
            return super().compile_extra(function)


class InnerCompiler(KernelCompiler):
    """Compiles a function that only kernels call."""

    library = _InnerLibrary


_clock = SimpleNamespace(spent=0.0, since=None)


@contextlib.contextmanager
def _compiling(name: str) -> Iterator[None]:
    """Report progress, and hold back the garbage collector, which would walk numba's many objects
    again and again. A callee is compiled in the middle of its caller.
    """
    outermost, collecting = _clock.since is None, gc.isenabled()
    if outermost:
        _clock.since = time.perf_counter()
    try:
        progress.report(name, _clock.spent + time.perf_counter() - _clock.since)
        gc.disable()
        yield
    finally:
        if outermost:
            _clock.spent, _clock.since = _clock.spent + time.perf_counter() - _clock.since, None
        if collecting:
            gc.enable()
