"""What functions without a body do to pointers: the C library's, and those of the outside world."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpulab.pointsto.c.datatypes import CHAR, VOID, Array, Pointer, Signature, Type, innermost
from gpulab.pointsto.c.memory import Operand, union
from gpulab.pointsto.c.values import Machine, Place, Value

OUTSIDE = "<outside>"


@dataclass(frozen=True)
class Call:
    machine: Machine
    site: str  # such as "malloc@12"
    arguments: Sequence[Value]
    wanted: Type | None = None  # what the result is about to point to

    def __getitem__(self, position: int) -> Value:
        return self.arguments[position] if position < len(self.arguments) else Value()

    def cell(self, name: str) -> Operand:
        """The address of a piece of the library's own state."""
        return self.machine.singleton(name).address


def _allocate(call: Call) -> Operand:
    """The type is a guess. A wrong one costs precision only, like any other cast."""
    guesses = [call.wanted, *(argument.measured for argument in call.arguments)]
    usable = (g for g in guesses if g and g not in (VOID, CHAR) and not isinstance(g, Signature))
    return call.machine.create(call.site, next(usable, CHAR)).address


def _duplicate(call: Call) -> Operand:
    copy = _allocate(call)
    call.machine.store(copy, call.machine.load(call[0].whole))
    return copy


def _copy_bytes(call: Call, to: Value, source: Value, size: Value) -> Operand:
    machine, element = call.machine, innermost(to.pointee)
    if size.measured and innermost(size.measured) == element == innermost(source.pointee) != CHAR:
        is_single = size.is_exact and not isinstance(size.measured, Array)
        ends = [Place(element, v.whole if is_single else machine.step(v)) for v in (to, source)]
        machine.write(ends[0], machine.read(ends[1]))
    else:
        machine.store(machine.anywhere(to.whole), machine.load(machine.anywhere(source.whole)))
    return to.whole


def _copy_string(call: Call) -> Operand:
    call.machine.store(call[0].whole, call.machine.load(call[1].whole))
    return call[0].whole


def _fill(call: Call) -> Operand:
    call.machine.store(call.machine.anywhere(call[0].whole), call[1].whole)
    return call[0].whole


def _library_memory(call: Call) -> Operand:
    own = call.cell("<library>")
    call.machine.store(own, own)
    return own


def _remember(name: str, position: int) -> Callable[[Call], Operand]:
    """The function keeps an argument, and may return that of any call."""

    def model(call: Call) -> Operand:
        call.machine.store(call.cell(name), call[position].whole)
        return call.machine.load(call.cell(name))

    return model


def _numbers(values: Sequence[Value]) -> Operand:
    return union(*(value.whole for value in values if not isinstance(value.type, Pointer)))


def _compute(call: Call) -> Operand:
    return call.machine.anywhere(_numbers(call.arguments))


def _read_back(call: Call) -> Operand:
    """Whatever was printed or written may be in any text or file that is read."""
    return call.machine.load(call.cell("<files>"))


def _put_byte(call: Call) -> Operand:
    call.machine.store(call.cell("<files>"), call[0].whole)
    return call[0].whole


def _parse_number(call: Call) -> Operand:
    call.machine.store(call[1].whole, call[0].whole)
    return _read_back(call)


def _sort(call: Call) -> Operand:
    element = call.machine.step(call[0])
    call.machine.call_through(call[3].whole, [element, element])
    return _copy_bytes(call, call[0], call[0], Value(measured=call[2].measured))


def _search(call: Call) -> Operand:
    is_typed = call[3].is_exact and call[3].measured == call[1].pointee
    element = call.machine.step(call[1]) if is_typed else call.machine.anywhere(call[1].whole)
    call.machine.call_through(call[4].whole, [call[0].whole, element])
    return element


def _start_thread(call: Call) -> Operand:
    result = call.machine.call_through(call[2].whole, [call[3].whole])
    call.machine.store(call.cell("<threads>"), result)
    return ()


def _receive(name: str, position: int) -> Callable[[Call], Operand]:
    def model(call: Call) -> Operand:
        machine = call.machine
        machine.store(machine.anywhere(call[position].whole), machine.load(call.cell(name)))
        return ()

    return model


def _send(position: int) -> Callable[[Call], Operand]:
    def model(call: Call) -> Operand:
        machine = call.machine
        machine.store(call.cell("<files>"), machine.load(machine.anywhere(call[position].whole)))
        return ()

    return model


def _formatted(position: int, reads: bool, is_list: bool) -> Callable[[Call], Operand]:
    """A pointer that was printed, by %p or as a long number, can be scanned either way."""

    def model(call: Call) -> Operand:
        machine, text = call.machine, call[position].text
        wide = ["p"] if text is None else re.findall(r"%[^a-zA-Z%]*([pjtz]|l(?![cefgs]))", text)
        if wide:
            values = call.arguments[position + 1 :]
            takes_pointers = reads or is_list or "p" in wide
            rest = union(*(v.whole for v in values)) if takes_pointers else _numbers(values)
            rest = machine.load(rest) if is_list else rest
            if reads:
                machine.store(rest, _read_back(call))
            else:
                machine.store(call.cell("<files>"), rest)
        return ()

    return model


def escape(call: Call) -> Operand:
    """The arguments join all that the outside world knows, and any of that may come back."""
    for argument in call.arguments:
        call.machine.store(call.cell(OUTSIDE), argument.whole)
    return call.machine.load(call.cell(OUTSIDE))


_MATHS = """sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 expm1 log log2 log10 log1p pow
    sqrt cbrt hypot fabs floor ceil round lround trunc rint fmod fmin fmax fma frexp ldexp modf erf
    tgamma lgamma copysign creal cimag cabs conj"""
_NO_FLOW = """free exit _Exit _exit abort rand srand random srandom atoi system
    strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strspn strcspn memcmp
    bzero wcslen wcscmp puts fputs fclose fflush feof
    ferror clearerr fseek ftell rewind fgetpos fsetpos fileno perror remove rename setbuf setvbuf
    isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit
    tolower toupper time clock difftime mktime strftime clock_gettime timespec_get setjmp longjmp
    raise open close lseek unlink sleep usleep getpid isatty isnan isinf isfinite signbit fesetround
    fegetround pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_mutex_destroy
    pthread_cond_init pthread_cond_wait pthread_cond_signal pthread_cond_broadcast
    __builtin_unreachable __builtin_trap"""
_MODELS: dict[str, Callable[[Call], Operand]] = {
    _NO_FLOW: lambda call: (),
    " ".join(name + kind for name in _MATHS.split() for kind in ("", "f", "l")): _compute,
    "div ldiv lldiv abs labs llabs": _compute,
    "malloc calloc aligned_alloc alloca __builtin_alloca": _allocate,
    "realloc": lambda call: union(_allocate(call), call[0].whole),
    "strdup strndup": _duplicate,
    "memcpy memmove __builtin_memcpy": lambda call: _copy_bytes(call, call[0], call[1], call[2]),
    "memset": _fill,
    "strcpy strncpy strcat strncat wcscpy wcsncpy wcscat": _copy_string,
    "strchr strrchr strstr strpbrk wcschr wcsstr fgets gets": lambda call: call[0].whole,
    "memchr": lambda call: call.machine.anywhere(call[0].whole),
    "strtok": _remember("<strtok>", 0),
    "signal": _remember("<signal>", 1),
    "atexit at_quick_exit": lambda call: call.machine.call_through(call[0].whole, []),
    "strtol strtoul strtoll strtoull strtod strtof strtold": _parse_number,
    "qsort": _sort,
    "bsearch": _search,
    "pthread_create": _start_thread,
    "pthread_exit": _remember("<threads>", 0),
    "pthread_join": _receive("<threads>", 1),
    "putchar putc fputc ungetc": _put_byte,
    "getchar getc fgetc atol atoll atof": _read_back,
    "fwrite": _send(0),
    "write": _send(1),
    "fread": _receive("<files>", 0),
    "read": _receive("<files>", 1),
    """__stream __errno_location fopen freopen fdopen tmpfile getenv strerror setlocale localeconv
    localtime gmtime asctime ctime""": _library_memory,
    **{
        f"{'v' * is_list}{name}": _formatted(position, "scanf" in name, is_list)
        for position, names in enumerate(
            ("printf scanf", "fprintf sprintf fscanf sscanf", "snprintf")
        )
        for name in names.split()
        for is_list in (False, True)
    },
}
MODELS = {name: model for names, model in _MODELS.items() for name in names.split()}
