"""Declarations and statements, and the links that only the whole program can make."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pycparser import c_ast

from gpulab.pointsto.c import datatypes, library
from gpulab.pointsto.c.datatypes import INT, Array, Pointer, Record, Scalar, Signature, Type
from gpulab.pointsto.c.expressions import Expressions, construct
from gpulab.pointsto.c.memory import Operand
from gpulab.pointsto.c.parsing import refuse
from gpulab.pointsto.c.values import Function, Place, Value, scalar
from gpulab.pointsto.constraints import Constraints

_WITHOUT_FLOW = (
    *(c_ast.Break, c_ast.Continue, c_ast.Goto, c_ast.EmptyStatement),
    *(c_ast.Pragma, c_ast.StaticAssert),
)
# The order of statements does not matter to the analysis, so these are just their parts.
_CONTAINERS = (
    *(c_ast.If, c_ast.While, c_ast.DoWhile, c_ast.Switch, c_ast.Case, c_ast.Default),
    *(c_ast.Label, c_ast.DeclList),
)


def _is_flexible(node: Any) -> bool:
    """Before C99 such an array was written with the length 0 or 1."""
    is_array = isinstance(node, c_ast.ArrayDecl)
    return is_array and (node.dim is None or getattr(node.dim, "value", None) in ("0", "1"))


class Program(Expressions):
    def __init__(self, tree: Any) -> None:
        super().__init__()
        self._bodies = {one.decl.name for one in tree.ext if isinstance(one, c_ast.FuncDef)}
        self._functions: dict[str, Function] = {}
        self._globals: dict[str, Place] = {}
        self._static: set[str] = set()
        self._defined: set[str] = set()
        self._records: dict[int, Record] = {}
        for declaration in tree.ext:
            self.statement(declaration)

    @contextmanager
    def _block(self) -> Iterator[None]:
        self.scope = self.scope.new_child()
        yield
        self.scope = self.scope.parents

    def statement(self, node: Any) -> Value:
        """The value is that of a block's last expression, for GNU's `({ ... })`."""
        if isinstance(node, c_ast.Compound | c_ast.For):
            with self._block():
                return [Value(), *(self.statement(part) for part in node)][-1]
        while isinstance(node, c_ast.If) and node.iffalse:  # a long else-if chain is no nesting
            self.value(node.cond)
            self.statement(node.iftrue)
            node = node.iffalse
        if isinstance(node, _CONTAINERS):
            for part in node:
                self.statement(part)
        elif isinstance(node, c_ast.FuncDef):
            self._define(node)
        elif isinstance(node, c_ast.Typedef):
            self.scope[node.name] = self.type_of(node.type)
        elif isinstance(node, c_ast.Decl):
            self._declare(node)
        elif isinstance(node, c_ast.Return):
            if node.expr and self.inside:
                self.initialise(self.inside.result, node.expr)
        elif isinstance(node, c_ast.Compound | c_ast.For):
            self.statement(node)
        elif not isinstance(node, _WITHOUT_FLOW):
            return self.value(node)
        return Value()

    def type_of(self, node: Any) -> Type:
        if getattr(node, "attributes", None):
            refuse(node, "attributes in [[ ]] are not supported")
        match node:
            case c_ast.TypeDecl() | c_ast.Typename() | c_ast.Decl():
                return self.type_of(node.type)
            case c_ast.PtrDecl():
                return Pointer(self.type_of(node.type))
            case c_ast.FuncDecl():
                return Signature(self.type_of(node.type))
            case c_ast.ArrayDecl():
                if node.dim and getattr(node.dim, "name", None) != "*":
                    self.value(node.dim)
                return Array(self.type_of(node.type))
            case c_ast.Struct() | c_ast.Union():
                return self._record(node)
            case c_ast.Enum():
                for enumerator in node.values or ():
                    self.scope[enumerator.name] = Value()
                return INT
            case c_ast.TypeOf():
                return self.type_or_type_of(node.expr)
            case c_ast.IdentifierType():
                named = self.scope.get(node.names[0])
                if isinstance(named, Type):
                    return named
                words = {*node.names} - {"signed", "unsigned", "int"}
                return Scalar(" ".join(sorted(words)) or "int")
        refuse(node, f"{construct(node)} is not supported")

    def _record(self, node: Any) -> Record:
        if id(node) in self._records:  # `struct {...} a, b;` shows its node twice
            return self._records[id(node)]
        name = f"{type(node).__name__.lower()} {node.name or f'of line {node.coord.line}'}"
        record = (self.scope if node.decls is None else self.scope.maps[0]).get(name)
        if not node.name:
            record = None
        if not isinstance(record, Record) or (
            node.decls is not None and record.members is not None
        ):
            self.scope[name] = record = Record(name, isinstance(node, c_ast.Union))
        if node.decls is not None:
            self._records[id(node)] = record
            members = []
            for member in (one for one in node.decls if isinstance(one, c_ast.Decl)):
                datatype = self.type_of(member)
                inner = datatypes.innermost(datatype)
                if isinstance(inner, Record) and inner.members is None:
                    refuse(member, f"{inner.name} is incomplete here")
                if member.name or isinstance(datatype, Record):
                    members.append((member.name, datatype))
                    record.is_open = _is_flexible(member.type)
            record.members = members
        return record

    def function(self, name: str, result: Type) -> Function:
        if name not in self._functions:
            code = self.machine.create(name, INT, is_listed=False)
            has_body = name in self._bodies
            address = self.machine.create(f"{name}::return", result).address if has_body else ()
            self._functions[name] = Function(code, Place(result, address), has_body)
        function = self._functions[name]
        if result != INT:  # the first mention may have been a call without a declaration
            function.result = Place(result, function.result.address)
        self.scope[name] = function
        return function

    def _declare(self, node: Any) -> None:
        datatype, name = self.type_of(node), node.name
        if name is None:
            return
        if "static" in node.storage and not self.inside:
            self._static.add(name)
        if isinstance(datatype, Signature):
            self.function(name, datatype.result)
            return
        if self.inside and "extern" not in node.storage:
            place = self._local(name, datatype)
        else:
            if name not in self._globals:
                self._globals[name] = self.machine.variable(name, datatype)
            if node.init or "extern" not in node.storage:
                self._defined.add(name)
            self.scope[name] = place = Place(datatype, self._globals[name].address)
        if node.init:
            self.initialise(place, node.init)

    def _local(self, name: str, datatype: Type) -> Place:
        assert self.inside
        self.scope[name] = place = self.machine.variable(
            f"{self.inside.code.name}::{name}", datatype
        )
        return place

    def _define(self, node: Any) -> None:
        if self.inside:
            refuse(node, "nested functions are not supported")
        self._declare(node.decl)
        function = self.scope.get(node.decl.name)
        if not isinstance(function, Function) or not isinstance(node.decl.type, c_ast.FuncDecl):
            refuse(node, f"{node.decl.name} has a body, but is not a function")
        if node.decl.name in self._defined:
            refuse(node, f"{node.decl.name} is defined twice")
        self._defined.add(node.decl.name)
        self.inside = function
        old_style = {declaration.name: declaration for declaration in node.param_decls or ()}
        with self._block():
            for parameter in node.decl.type.args or ():
                if isinstance(parameter, c_ast.EllipsisParam):
                    function.further = self.machine.create(f"{node.decl.name}::...", INT)
                    continue
                parameter = old_style.get(parameter.name, parameter)
                datatype = INT if isinstance(parameter, c_ast.ID) else self.type_of(parameter)
                if datatype != datatypes.VOID:
                    decayed = self.machine.read(Place(datatype, ())).type
                    function.parameters.append(self._local(parameter.name or "unnamed", decayed))
            self.statement(node.body)
        self.inside = None

    def initialise(self, place: Place, node: Any) -> None:
        if not isinstance(node, c_ast.InitList):
            self._initialise_with(place, node)
            return
        # Where braces are left out it takes the arrays' lengths to tell which leaf is next.
        # The position is then unknown, and the items that follow may land in any leaf.
        position: int | None = 0
        for item in node.exprs:
            if isinstance(item, c_ast.NamedInitializer):
                part, position = self._designated(place, item.name)
                item = item.expr
            elif position is None or not (found := self._part(place, position)):
                self._initialise_all(place, item)
                continue
            else:
                part, position = found, position + 1
            if isinstance(item, c_ast.InitList):
                self.initialise(part, item)
            elif not self._initialise_with(part, item):
                position = None

    def _initialise_with(self, place: Place, node: Any) -> bool:
        """Returns whether the expression filled the whole place."""
        is_string = isinstance(node, c_ast.Constant) and node.type == "string"
        if is_string and isinstance(place.type, Array) and isinstance(place.type.of, Scalar):
            return True
        value = self.value(node, place.type)
        self.machine.write(place, value)
        return value.type is place.type or not isinstance(place.type, Array | Record)

    def _initialise_all(self, place: Place, node: Any) -> None:
        if isinstance(node, c_ast.InitList | c_ast.NamedInitializer):
            for item in node.exprs if isinstance(node, c_ast.InitList) else [node.expr]:
                self._initialise_all(place, item)
        else:
            self.machine.write(place, scalar(self.value(node).whole))

    def _part(self, place: Place, position: int) -> Place | None:
        if isinstance(place.type, Array):
            return Place(place.type.of, place.address, place.is_in_union)
        if isinstance(place.type, Record) and position < len(place.type.members or ()):
            return self.machine.member(place, position)
        return None

    def _designated(self, place: Place, designators: Sequence[Any]) -> tuple[Place, int | None]:
        """The part that they name, and the position after it."""
        steps = []
        for designator in designators:
            is_index = isinstance(place.type, Array)
            for position in [0] if is_index else self._member_path(place, designator):
                place = self._part(place, position) or place
                steps.append(position)
        return place, steps[0] + 1 if len(steps) == 1 else None

    def _member_path(self, place: Place, designator: Any) -> list[int]:
        if not isinstance(designator, c_ast.ID):
            refuse(designator, "an index designates something that is not an array")
        return self.path(place.type, designator)

    def constraints(self) -> Constraints:
        machine = self.machine
        if (main := self._functions.get("main")) and len(main.parameters) > 1:
            strings = machine.singleton("<arguments>").address
            machine.store(strings, strings)
            main.calls.append([Value(), scalar(strings), scalar(strings)])
        for function in self._functions.values():
            for arguments in function.calls:
                self._bind(function, arguments)
        pointed_to = machine.pointed_to()
        indirect = {name: f for name, f in self._functions.items() if f.code in pointed_to}
        self.undefined |= dict.fromkeys(
            [
                name
                for name, f in indirect.items()
                if not f.is_defined and name not in library.MODELS
            ]
            + [name for name in self._globals if name not in self._defined]
        )
        if self.undefined:
            indirect |= self._open_to_the_outside()
        # The library's own callbacks have two arguments at most.
        count = max(machine.most_arguments, 2)
        for name, function in indirect.items():
            self._add_call_nodes(name, function, count)
        constraints = machine.constraints()
        if missing := [name for name in self.undefined if name != library.OUTSIDE]:
            constraints.notes = (
                f"Not defined here: {', '.join(missing)}. Code outside may do anything with what "
                f"it is given and with all that is not static; {library.OUTSIDE} is its memory.",
            )
        return constraints

    def _bind(self, function: Function, arguments: Sequence[Value]) -> None:
        for position, argument in enumerate(arguments):
            if position < len(function.parameters):
                self.machine.write(function.parameters[position], argument)
            elif function.further:
                self.machine.store(function.further.address, argument.whole)

    def _add_call_nodes(self, name: str, function: Function, count: int) -> None:
        result = function.code.add_node("::result")
        slots = [function.code.add_node(f"::argument {n + 1}") for n in range(count)]
        arguments = [scalar((("", slot),)) for slot in slots]
        if function.is_defined:
            self._bind(function, arguments)
            self.machine.flow(result, self.machine.read(function.result).whole)
        else:
            self.machine.flow(result, self.without_body(name, f"{name}@pointer", arguments))

    def _open_to_the_outside(self) -> dict[str, Function]:
        """Unknown code follows, overwrites and calls every pointer that it can get hold of.

        Returns the functions that this makes it possible to call through a pointer.
        """
        machine, outside = self.machine, self.machine.singleton(library.OUTSIDE)
        known = machine.load(outside.address)
        visible = {
            name: function
            for name, function in self._functions.items()
            if function.is_defined and name not in {*self._static, "main"}
        }
        most = max((len(function.parameters) for function in self._functions.values()), default=0)
        gains: list[Operand] = [
            *(outside.address, machine.anywhere(known), machine.load(known)),
            machine.call_through(known, [known] * (most + 1)),
            *(function.code.address for function in visible.values()),
            *(place.address for name, place in self._globals.items() if name not in self._static),
        ]
        for gain in gains:
            machine.store(outside.address, gain)
        machine.store(known, known)
        return visible | {library.OUTSIDE: Function(outside, Place(INT, ()), False)}
