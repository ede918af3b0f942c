"""Groups of keyword arguments. Each keyword is declared once, with its type, default, doc and check."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from inspect import getdoc, signature
from textwrap import fill, indent
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar, dataclass_transform

from pdwidget.common.errors import check_choice, check_count, not_among

Check = Callable[[str, Any], object]  # gets the keyword's name and value, and raises if it is bad
P = ParamSpec("P")
Owner = TypeVar("Owner")
Returned = TypeVar("Returned")
Declared = TypeVar("Declared", bound="Keywords")


def keyword(
    default: Any,
    doc: str,
    check: Check | None = None,
    *,
    resets: tuple[str, ...] = (),
    replaces: tuple[str, ...] = (),
    is_data: bool = False,
) -> Any:
    """
    The default is never checked, so a check need not allow for `None`.

    In the widget, a change of this trait sends those in `resets` back to their defaults, and any assignment
    to it does so for those that it `replaces`. A keyword that `is_data` may hold the user's rows or
    functions, which stay out of the widget's `settings` and its copied code.
    """
    metadata = {"doc": doc, "check": check, "resets": resets, "replaces": replaces, "is_data": is_data}
    return field(default=default, metadata=metadata)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def keywords(group: type[Declared]) -> type[Declared]:
    """Type checkers are not told that a group is frozen, because the widget's traits take its types."""
    return dataclass(frozen=True, eq=False, kw_only=True)(group)


class Keywords:
    """The base of each class that `keywords` decorates."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __post_init__(self) -> None:
        for own in fields(self):
            value, check = getattr(self, own.name), own.metadata["check"]
            if check and value is not own.default:
                check(own.name, value)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {own.name: own.default for own in fields(cls)}

    @classmethod
    def of(cls, **given: Any) -> Self:
        """As the constructor, but a misspelt keyword gets a hint."""
        for name in given:
            if name not in cls.__dataclass_fields__:
                raise TypeError(not_among("keyword", name, cls.defaults()))
        return cls(**given)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Of the values that belong to this group."""
        return cls(**{name: values[name] for name in cls.__dataclass_fields__ if name in values})


def takes_keywords(
    arguments: Callable[P, Any],
) -> Callable[[Callable[Concatenate[Owner, ...], Returned]], Callable[Concatenate[Owner, P], Returned]]:
    """
    Give a method with `**keywords` the signature of a dataclass, for help, completion and type checkers.

    `arguments` derives from the groups that the method takes, and adds its positional arguments.
    """

    def spelt_out(method: Any) -> Any:
        own = signature(method)
        named = {name: p for name, p in own.parameters.items() if p.kind is not p.VAR_KEYWORD}
        more = [p for p in signature(arguments).parameters.values() if p.name not in named]
        method.__signature__ = own.replace(parameters=[*named.values(), *more])
        groups: Any = arguments
        declared = {
            name: each.metadata["doc"]
            for group in reversed(groups.__mro__)
            for name, each in getattr(group, "__dataclass_fields__", {}).items()
            if each.metadata
        }
        docs = [f"{name}\n{indent(fill(doc, 100), '    ')}" for name, doc in declared.items()]
        method.__doc__ = "\n".join([getdoc(method) or "", *docs])
        return method

    return spelt_out


def count(least: int, most: int | None = None, *, or_none: bool = False) -> Check:
    def check(name: str, value: Any) -> None:
        if not (or_none and value is None):
            check_count(name, value, least, most)

    return check


def one_of(*choices: Iterable[Any]) -> Check:
    """The collections are read at each check, so a registry may grow after the declaration."""
    return lambda name, value: check_choice(name, value, [own for some in choices for own in some])


boolean = one_of([True, False])
