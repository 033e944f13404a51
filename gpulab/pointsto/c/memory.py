"""Objects, the flows between them, and their numbering as constraints.

Each leaf of an object is a node, so `&p->f` is an offset from p. That is right only if p leads to
the struct that the code takes it for, and casts can break that anywhere. So each leaf whose
address is taken is followed by one hidden node per view. It is empty if the view is right for the
leaf, and otherwise points to all leaves of the object. Every use of a view also loads from that
node: well-typed code loses no precision, and other code gets the whole object.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from gpulab.pointsto.c.datatypes import Array, Leaf, Type, View, leaves
from gpulab.pointsto.constraints import Constraints, Names


@dataclass(eq=False)
class Node:
    name: str
    owner: "Object | None" = None
    position: int = 0
    is_hidden: bool = False


@dataclass(eq=False)
class Object:
    name: str
    leaves: list[Leaf]
    is_listed: bool = True  # a variable that the user would ask about
    nodes: list[Node] = field(default_factory=list)  # a function has more nodes than leaves

    def add_node(self, suffix: str) -> Node:
        self.nodes.append(Node(self.name + suffix, self, len(self.nodes)))
        return self.nodes[-1]

    @property
    def address(self) -> "Operand":
        return (("&", self.nodes[0]),)

    @property
    def everywhere(self) -> "Operand":
        return tuple(("&", node) for node in self.nodes[: len(self.leaves)])


# A value is the union of some terms, each &x, x or *x.
Term = tuple[Literal["&", "", "*"], Node]
Operand = tuple[Term, ...]
_KINDS = {"&": "address", "": "copy", "*": "load"}


def union(*operands: Operand) -> Operand:
    return tuple(dict.fromkeys(itertools.chain(*operands)))


class Memory:
    def __init__(self) -> None:
        self.objects: dict[str, Object] = {}
        # Kind, destination, source, and for an offset its leaves and the view's hidden node.
        self._rows: dict[tuple[str, Node, Node, int, int], None] = {}
        self._views: dict[View, int] = {}
        self._temporaries: dict[object, Node] = {}
        self._numbers = itertools.count(1)

    def create(self, name: str, datatype: Type, is_listed: bool = True) -> Object:
        """The name gets a number if it is taken."""
        names = itertools.chain([name], (f"{name}#{number}" for number in itertools.count(2)))
        name = next(one for one in names if one not in self.objects)
        self.objects[name] = created = Object(name, leaves(Array(datatype)), is_listed)
        for leaf in created.leaves:
            created.add_node(leaf.path)
        return created

    def flow(self, destination: Node, value: Operand) -> None:
        for operator, source in value:
            if operator or source is not destination:
                self._rows[_KINDS[operator], destination, source, 0, 0] = None

    def _held(self, term: Term) -> Node:
        operator, node = term
        if operator and term not in self._temporaries:
            self._temporaries[term] = Node(f"<tmp{next(self._numbers)}>")
            self.flow(self._temporaries[term], (term,))
        return self._temporaries[term] if operator else node

    def load(self, address: Operand) -> Operand:
        return tuple(("", t[1]) if t[0] == "&" else ("*", self._held(t)) for t in address)

    def store(self, address: Operand, value: Operand) -> None:
        for term in address:
            if term[0] == "&":
                self.flow(term[1], value)
                continue
            for source in value:
                self._rows["store", self._held(term), self._held(source), 0, 0] = None

    def move(
        self, address: Operand, view: View | None, distance: int = 0, label: str = ""
    ) -> Operand:
        """The place `distance` leaves on, or any place in an object for which `view` is wrong."""
        return union(*(self._move(term, view, distance, label) for term in address))

    def _move(self, term: Term, view: View | None, distance: int, label: str) -> Operand:
        operator, node = term
        if operator == "&" and node.owner and view is not None:
            if view not in node.owner.leaves[node.position].views:
                return node.owner.everywhere
            return (("&", node.owner.nodes[node.position + distance]),)
        pointer = self._held(term)
        key = (pointer, view, distance)
        if key not in self._temporaries:
            self._temporaries[key] = result = Node(f"({pointer.name}{label or ' + i'})")
            self._rows["offset" if distance else "copy", result, pointer, distance, 0] = None
            if view is not None:
                check = Node(f"check of {result.name}", is_hidden=True)
                number = self._views.setdefault(view, len(self._views) + 1)
                self._rows["offset", check, pointer, 0, number] = None
                self.flow(result, (("*", check),))
        return (("", self._temporaries[key]),)

    def pointed_to(self) -> set[Object]:
        sources = (source for kind, _, source, _, _ in self._rows if kind == "address")
        return {source.owner for source in sources if source.owner}

    def constraints(self) -> Constraints:
        pointed_to, stride = self.pointed_to(), len(self._views) + 1
        sizes: dict[Node, int] = {}
        for one in self.objects.values():
            nodes = self._with_checks(one) if one in pointed_to else one.nodes
            for position, node in enumerate(nodes):
                sizes[node] = len(nodes) - position if one in pointed_to else 0
        rows = self._live_rows(pointed_to)
        for _, destination, source, _, _ in rows:
            sizes.setdefault(destination, 0)
            sizes.setdefault(source, 0)
        ids = {node: number for number, node in enumerate(sizes)}
        tables = defaultdict(list)
        for kind, destination, source, distance, check in rows:
            offset = [distance * stride + check] if kind == "offset" else []
            tables[kind].append([ids[destination], ids[source], *offset])
        constraints = Constraints(list(sizes.values()), **tables)  # type: ignore[arg-type]
        variables: dict[str, list[int]] = defaultdict(list)
        for one in self.objects.values():
            for node in one.nodes[: len(one.leaves)]:
                parts = node.name.removeprefix(one.name).split(".")
                for count in range(len(parts)):
                    variables[".".join([one.name, *parts[1 : count + 1]])].append(ids[node])
        constraints._names = Names(
            [node.name for node in ids],
            dict(variables),
            listed=[ids[n] for n in ids if n.owner and n.owner.is_listed],
            hidden=frozenset(ids[node] for node in ids if node.is_hidden),
        )
        return constraints

    def _with_checks(self, one: Object) -> list[Node]:
        # A cast may store one pointer across several narrow leaves, so they share their contents.
        for position, (leaf, after) in enumerate(itertools.pairwise(one.leaves)):
            if leaf.is_narrow and after.is_narrow:
                for to, source in itertools.permutations(one.nodes[position : position + 2]):
                    self.flow(to, (("", source),))
        whole = Node(f"all of {one.name}", is_hidden=True)
        self.flow(whole, one.everywhere if self._views else ())
        nodes = []
        for node, leaf in itertools.zip_longest(one.nodes, one.leaves, fillvalue=Leaf("")):
            assert isinstance(node, Node) and isinstance(leaf, Leaf)
            nodes.append(node)
            for view in self._views:
                nodes.append(Node(f"check of {node.name}", is_hidden=True))
                if view not in leaf.views:
                    self.flow(nodes[-1], (("", whole),))
        return nodes

    def _live_rows(self, pointed_to: set[Object]) -> list[tuple[str, Node, Node, int, int]]:
        """Without the rows that read a node which no address reaches, such as a counter."""
        readers = defaultdict(list)
        waiting = [node for one in pointed_to for node in one.nodes]
        for kind, destination, source, _, _ in self._rows:
            if kind == "address":
                waiting.append(destination)
            elif kind != "store":
                readers[source].append(destination)
        live = set()
        while waiting:
            live.add(node := waiting.pop())
            waiting += readers.pop(node, ())
        return [row for row in self._rows if row[2] in live]
