"""Running a script's definitions although some of its imports fail.

What cannot be imported gets a stand-in, which raises the import's error when it is really used.
"""

import __future__

import ast
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

MISSING: dict[str, str] = {}  # the reason for each module that would not import
USED: list[str] = []


class StandIn(ModuleType):
    """While the script loads, it passes for any module, decorator, base class or annotation."""

    loading = True

    def __init__(self, reason: str) -> None:
        super().__init__("absent")
        self.__dict__.update(_reason=reason, __path__=[], __all__=[])

    def __call__(self, *_: Any, **__: Any) -> Any:
        if StandIn.loading:
            return self
        USED.append(self._reason)
        raise ImportError(self._reason)

    __getitem__ = __or__ = __ror__ = __call__

    def __bool__(self) -> bool:
        return self() is self

    def __iter__(self) -> Any:
        return iter([self()])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self()

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        return (type("Absent", (), {"__new__": staticmethod(self)}),)


class _Finder:
    """Gives a stand-in for each module that is known to be missing, and for all below it."""

    def find_spec(self, name: str, *_: Any) -> "ModuleSpec | None":
        reason = next((why for it, why in MISSING.items() if f"{name}.".startswith(f"{it}.")), "")
        return ModuleSpec(name, self, origin=reason, is_package=True) if reason else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StandIn(str(spec.origin))

    def exec_module(self, module: ModuleType) -> None:
        pass


def _skip_package(statement: ast.stmt, package: str) -> bool:
    """Put an empty package in the place of one whose ``__init__`` fails on the way to a module."""
    if not isinstance(statement, ast.ImportFrom):
        return False
    relative = "." * statement.level + (statement.module or "")
    parts = importlib.util.resolve_name(relative, package).split(".")
    parents = (".".join(parts[:count]) for count in range(1, len(parts)))
    failed = next((name for name in parents if name not in sys.modules), None)
    spec = importlib.util.find_spec(failed) if failed else None
    if not (spec and spec.submodule_search_locations):
        return False
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    return True


def run(setup: str, file: str, names: dict[str, Any]) -> None:
    """Execute `setup` in `names`, a statement at a time."""
    finder, own = _Finder(), Path(file).stem
    found = importlib.util.find_spec(own) if own.isidentifier() and own != "__main__" else None
    if found and found.origin == file and f"from {own} import" in setup:
        MISSING[own] = f"No module named {own!r}"  # the file would pass for that package
    sys.meta_path.insert(0, finder)
    flags = __future__.annotations.compiler_flag if "import annotations" in setup else 0

    def execute(statement: ast.stmt) -> None:
        while True:
            try:
                code = compile(ast.Module([statement], []), file or "<setup>", "exec", flags)
                return exec(code, names)
            except Exception as error:
                if isinstance(error, ModuleNotFoundError) and error.name not in (None, *MISSING):
                    MISSING[str(error.name)] = str(error)
                elif not _skip_package(statement, names["__package__"]):
                    raise

    for statement in ast.parse(setup).body:
        if not isinstance(statement, (ast.Import, ast.ImportFrom)):
            execute(statement)
            continue
        for alias in list(statement.names):
            statement.names = [alias]
            try:
                execute(statement)
            except (Exception, SystemExit) as error:
                reason = f"`{ast.unparse(statement)}` fails with {type(error).__name__}: {error}"
                MISSING[getattr(statement, "module", None) or alias.name] = reason
                names[(alias.asname or alias.name).partition(".")[0]] = StandIn(reason)
    # Libraries look for optional packages, and must not find these.
    sys.meta_path.remove(finder)
    for name in [name for name, each in sys.modules.items() if isinstance(each, StandIn)]:
        del sys.modules[name]
    StandIn.loading = False
