"""Which columns of a table hold coordinates, going by their names."""

import re
from collections.abc import Sequence

from gpulab.errors import InputError

_LONGITUDE, _LATITUDE = ("lon", "lng", "long", "longitude"), ("lat", "latitude")
_AXES = {"x": ("x", "easting", *_LONGITUDE), "y": ("y", "northing", *_LATITUDE), "z": ("z",)}
_ROLES = {name: axis for axis, names in _AXES.items() for name in names} | {
    spelling: axis + end
    for axis, names in _AXES.items()
    for name in names
    for end in ("min", "max")
    for spelling in (name + end, end + name)
}
_UNITS = re.compile(r"\(.*\)|\[.*\]|[\W_](deg|degrees|dd)$|^decimal")

LAYOUTS = {
    2: ["x", "y"],
    3: ["x", "y", "z"],
    4: ["xmin", "ymin", "xmax", "ymax"],
    6: ["xmin", "ymin", "zmin", "xmax", "ymax", "zmax"],
}
EXPECTED = "x and y, lon and lat, or xmin, ymin, xmax and ymax"


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", _UNITS.sub("", str(name).strip().lower()))


def is_degrees(name: object) -> bool:
    return _plain(name) in _LONGITUDE + _LATITUDE


def role(name: object) -> str | None:
    return _ROLES.get(_plain(name))


def find(header: Sequence[object]) -> list[int] | None:
    """The positions of the coordinates, in the order of LAYOUTS; None if they are not named."""
    roles = [role(name) for name in header]
    present = {size: layout for size, layout in LAYOUTS.items() if set(layout) <= set(roles)}
    if not present:
        return None
    if 2 in present and 4 in present:
        raise InputError("the columns name both points and boxes; keep one kind")
    layout = present[max(present)]
    for wanted in layout:
        if roles.count(wanted) > 1:
            rivals = [repr(name) for name, its in zip(header, roles, strict=True) if its == wanted]
            raise InputError(
                f"the columns {' and '.join(rivals)} could each be {wanted}; "
                "drop one, or choose with read_csv(columns=...)"
            )
    return [roles.index(wanted) for wanted in layout]
