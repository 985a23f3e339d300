"""Cutting one function, and what it needs, out of a script.

An evaluation script loads data and writes results as soon as it is imported. An audit must do
neither, so it runs only the statements that the function depends on.
"""

import ast
import re
import symtable
from collections.abc import Iterator, Sequence, Set

from maskgauge.core.errors import InputError, unknown

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Changing these bears on whatever is imported later.
_SETTINGS = ("sys.path", "os.environ")
# All that keeps many a script for Python 2 from running.
_PRINT = re.compile(r"^([ \t]*)print +[^(=\s].*$", re.MULTILINE)


def excerpt(source: str, name: str, file: str, also: Set[str] = frozenset()) -> str:
    """Return `source` with each line blanked that neither the global `name` nor `also` depends on.

    Examples
    --------
    >>> script = "import math, os\\nos.remove('x')\\ndef f(x): return math.sqrt(x)\\nprint(f(2))"
    >>> excerpt(script, "f", "script.py").splitlines()
    ['import math, os', '', 'def f(x): return math.sqrt(x)']
    """
    old = _PRINT.search(source) and not _parses(source)
    source = _PRINT.sub(r"\1pass", source) if old else source
    try:
        symtable.symtable(source, file, "exec")
        source = _without_required_options(source)
        body = [each for each in ast.parse(source).body if not _is_main_guard(each)]
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid Python: {error}") from None
    if name and not {name, "*"} & {it for each in body for it in bound(each)}:
        functions = [each.name for each in body if isinstance(each, _DEFINITIONS)]
        raise unknown("function", name, functions or ["none: the file defines no function"])
    called = {name} | (also & {each.name for each in body if isinstance(each, _DEFINITIONS)})
    usable = [each for each in body if not any(_is_work(each, it) for it in called)]
    kept = needed(usable, {name, *also}, list(filter(_is_setting, usable)))
    divides = any(isinstance(node, ast.Div) for each in kept for node in ast.walk(each))
    if old and divides and not re.search("__future__.*division", source):
        raise InputError(f"{file} is Python 2, where `/` may round down: port it to Python 3")
    lines = source.split("\n")
    left = [""] * len(lines)
    for each in kept:
        start = min(node.lineno for node in [each, *getattr(each, "decorator_list", [])]) - 1
        left[start : each.end_lineno] = lines[start : each.end_lineno]
    for each in body:  # a line that is shared with a statement that must not run
        if each not in kept and left[each.lineno - 1]:
            shared = [it for it in body if it in kept and it.lineno == each.lineno]
            left[each.lineno - 1] = "; ".join(map(ast.unparse, shared)) or left[each.lineno - 1]
    return "\n".join(left).rstrip()


def needed(body: Sequence[ast.stmt], names: Set[str], kept: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Return those of `body` that are `kept`, and all that they or the global `names` depend on."""
    imported = {it for each in body for node in _at_once(each) for it in _imports(node)}

    def sets(statement: ast.stmt) -> set[str]:
        # ``np.Inf = np.inf`` changes a module, and ``np.save(...)`` does not.
        patches = isinstance(statement, ast.Assign | ast.If | ast.Try) and not _calls(statement)
        return bound(statement) | (set(_changed(statement)) - (set() if patches else imported))

    left = {each: sets(each) for each in body if each not in kept}
    wanted = set(names).union(*map(globals_used, kept))
    while more := [each for each in left if left[each] & wanted]:
        wanted.update(*map(globals_used, more))
        left = {each: left[each] for each in left if each not in more}
    return [each for each in body if each not in left]


def bound(statement: ast.stmt) -> set[str]:
    """Return the globals that a statement binds, with ``*`` for an import of all."""
    symbols = symtable.symtable(ast.unparse(statement), "script", "exec").get_symbols()
    star = {it for node in _at_once(statement) for it in _imports(node)} & {"*"}
    return star | {it.get_name() for it in symbols if it.is_assigned() or it.is_imported()}


def globals_used(statement: ast.stmt) -> set[str]:
    """Return the globals that a statement reads at any time."""
    scopes = [symtable.symtable(ast.unparse(statement), "script", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = (it for scope in scopes for it in scope.get_symbols())
    return {it.get_name() for it in symbols if it.is_global() and it.is_referenced()}


def _without_required_options(source: str) -> str:
    """Let argparse give its defaults. Code that reads an option which has none then fails."""
    for node in ast.walk(ast.parse(whole := source)):
        match node:
            case ast.Call(func=ast.Attribute(attr="add_argument"), args=[ast.Constant(flag), *_]):
                said = {each.arg: ast.unparse(each.value) for each in node.keywords}
                positional = not str(flag).startswith("-") and said.get("nargs") != "'?'"
                if positional or said.get("required") == "True":
                    text = str(ast.get_source_segment(whole, node))
                    source = source.replace(text, "(" + "\n" * text.count("\n") + ")")
    return source


def _parses(source: str) -> bool:
    try:
        return bool(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return False


def _is_work(statement: ast.stmt, name: str) -> bool:
    """Whether it is the script's own use of the function."""
    return not isinstance(statement, _DEFINITIONS) and name in globals_used(statement) - bound(
        statement
    )


def _at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Walk the part of a statement that runs when it is reached, without any function's body."""
    yield node
    inside = node.decorator_list if isinstance(node, _DEFINITIONS) else ast.iter_child_nodes(node)
    for child in inside:
        yield from _at_once(child)


def _imports(node: ast.AST) -> list[str]:
    return [(node.asname or node.name).partition(".")[0]] if isinstance(node, ast.alias) else []


def _targets(statement: ast.stmt) -> Iterator[ast.expr]:
    """Yield what a statement may change: ``a[0] = 1``, ``a.append(1)``, ``@a.register``."""
    for node in _at_once(statement):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                yield node.value
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
                yield owner
            case ast.FunctionDef():
                yield from node.decorator_list


def _changed(statement: ast.stmt) -> Iterator[str]:
    for target in _targets(statement):
        yield ast.unparse(target).partition(".")[0].partition("[")[0].partition("(")[0]


def _calls(statement: ast.stmt) -> bool:
    """Whether it calls anything for the call's effect alone."""
    return any(isinstance(node, ast.Expr) for node in _at_once(statement))


def _is_setting(statement: ast.stmt) -> bool:
    """Whether it is ``import *``, is from ``__future__``, or only sets the path or environment."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__" or statement.names[0].name == "*"
    targets = [ast.unparse(each) for each in _targets(statement)]
    simple = not isinstance(statement, ast.For | ast.While | ast.With)
    return simple and bool(targets) and all(each in _SETTINGS for each in targets)


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)
