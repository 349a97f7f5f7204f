"""Reads a function's prototype from DWARF, and spells its types so that a C header can declare it."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_STANDARD_TYPEDEF = re.compile(r"u?int((_least|_fast)?(8|16|32|64)|ptr|max)_t|size_t|ptrdiff_t")
_BUILT_IN = re.compile(
    r"( ?\b(char|short|int|long|signed|unsigned|float|double|bool|__int128|_Float16|__fp16|__bf16))+"
)
_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_volatile_type": "volatile", "DW_TAG_restrict_type": "__restrict"}
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_TAGGED = {"DW_TAG_structure_type": "struct", "DW_TAG_union_type": "union"}
_FLOAT, _SIGNED, _UNSIGNED = 4, (5, 6), (2, 7, 8, 16)  # encodings


class CType(NamedTuple):
    """`f"{before} {name}{after}"` declares one, given stdint.h, stddef.h, stdbool.h and the tags."""

    kind: Literal["void", "integer", "pointer", "float", "other"]
    size: int
    signed: bool
    before: str
    after: str
    tags: tuple[str, ...]
    """Such as `struct poly`, to be declared first."""


class Signature(NamedTuple):
    result: CType
    parameters: tuple[tuple[str, CType], ...]
    """One that is unnamed has the name ""."""
    variadic: bool


class _Spelling(NamedTuple):
    before: str
    after: str = ""
    tags: tuple[str, ...] = ()


def read_signature(dwarf: Any, symbol: str, address: int) -> Signature | None:
    for unit in dwarf.iter_CUs() if dwarf.debug_info_sec else ():
        top = unit.get_top_DIE()
        if "-g1" in _text(top, "DW_AT_producer").split():  # gcc then lists functions, but without their types
            continue
        for function in _functions(top):
            name = _text(function, "DW_AT_linkage_name") or _text(function, "DW_AT_name")
            # A function in several pieces has no single address.
            found = _value(function, "DW_AT_low_pc") == address or (
                name == symbol and _value(function, "DW_AT_external")
            )
            if found and _value(function, "DW_AT_decl_line"):
                return _signature(function)
    return None


def _functions(scope: Any) -> Iterator[Any]:
    for child in scope.iter_children():
        if child.tag == "DW_TAG_namespace":
            yield from _functions(child)
        elif child.tag == "DW_TAG_subprogram" and "DW_AT_declaration" not in child.attributes:
            yield child


def _signature(function: Any) -> Signature:
    if "DW_AT_abstract_origin" in function.attributes:
        function = function.get_DIE_from_attribute("DW_AT_abstract_origin")
    children = [
        one
        for child in function.iter_children()
        for one in (child.iter_children() if child.tag == "DW_TAG_GNU_formal_parameter_pack" else [child])
    ]
    parameters = [(_name(one), _c_type(_type(one))) for one in children if one.tag == "DW_TAG_formal_parameter"]
    variadic = any(child.tag == "DW_TAG_unspecified_parameters" for child in children)
    return Signature(_c_type(_type(function)), tuple(parameters), variadic)


def _holder(entry: Any, attribute: str) -> Any:
    """The entry, or the earlier declaration of it, that has the attribute."""
    if attribute in entry.attributes:
        return entry
    links = [link for link in ("DW_AT_abstract_origin", "DW_AT_specification") if link in entry.attributes]
    return _holder(entry.get_DIE_from_attribute(links[0]), attribute) if links else None


def _value(entry: Any, attribute: str) -> Any:
    holder = _holder(entry, attribute)
    return holder and holder.attributes[attribute].value


def _text(entry: Any, attribute: str) -> str:
    return str((_value(entry, attribute) or b"").decode(errors="replace"))


def _name(entry: Any) -> str:
    name = _text(entry, "DW_AT_name")
    return name if _IDENTIFIER.fullmatch(name) else ""


def _type(entry: Any) -> Any:
    """None stands for void."""
    holder = _holder(entry, "DW_AT_type")
    return holder and holder.get_DIE_from_attribute("DW_AT_type")


def _underlying(entry: Any) -> Any:
    """Without typedefs and qualifiers, and with an enumeration as its integer."""
    wrapped = entry and (
        entry.tag in (*_QUALIFIERS, "DW_TAG_typedef") or (entry.tag == "DW_TAG_enumeration_type" and _type(entry))
    )
    return _underlying(_type(entry)) if wrapped else entry


def _c_type(entry: Any) -> CType:
    if (plain := _underlying(entry)) is None:
        return CType("void", 0, False, "void", "", ())
    spelling = _spell(entry, (), outermost=True) or _Spelling("void")
    size, encoding = _value(plain, "DW_AT_byte_size") or 0, _value(plain, "DW_AT_encoding")
    if plain.tag in _POINTERS:
        return CType("pointer", 8, False, *spelling)
    if plain.tag == "DW_TAG_enumeration_type" or encoding in (*_SIGNED, *_UNSIGNED):
        return CType("integer", size, encoding in _SIGNED, *spelling)
    return CType("float" if encoding == _FLOAT else "other", size, encoding == _FLOAT, *spelling)


def _spell(entry: Any, qualifiers: tuple[str, ...], *, outermost: bool = False) -> _Spelling | None:
    """None if C cannot name it. The outermost qualifiers are no part of a prototype."""

    def named(name: str, *tags: str) -> _Spelling:
        return _Spelling(" ".join([*qualifiers, name]), "", tags)

    if entry is None:
        return named("void")
    if entry.tag in _QUALIFIERS:
        more = () if outermost else tuple(sorted({*qualifiers, _QUALIFIERS[entry.tag]}))
        return _spell(_type(entry), more, outermost=outermost)
    if entry.tag == "DW_TAG_typedef" and _STANDARD_TYPEDEF.fullmatch(_name(entry)):
        return named(_name(entry))
    if entry.tag in ("DW_TAG_typedef", "DW_TAG_enumeration_type") and _underlying(entry) is not entry:
        return _spell(_type(entry), qualifiers, outermost=outermost)
    if entry.tag in ("DW_TAG_base_type", "DW_TAG_enumeration_type"):
        name = _scalar_name(entry)
        return named(name) if name else None
    if entry.tag in _TAGGED and _name(entry) and entry.get_parent().tag == "DW_TAG_compile_unit":
        tag = f"{_TAGGED[entry.tag]} {_name(entry)}"
        return named(tag, tag)
    if entry.tag in _POINTERS:
        before, after, tags = _spell(_type(entry), ()) or _Spelling("const void" if _is_const(_type(entry)) else "void")
        opening, closing = ("(*", ")") if after.startswith("[") else ("*", "")
        gap = "" if before.endswith("*") else " "
        return _Spelling(f"{before}{gap}{opening}{' '.join(qualifiers)}", closing + after, tags)
    return _spell_array(entry, qualifiers) if entry.tag == "DW_TAG_array_type" else None


def _scalar_name(entry: Any) -> str | None:
    name = _text(entry, "DW_AT_name").replace("_Bool", "bool")
    size, encoding = _value(entry, "DW_AT_byte_size"), _value(entry, "DW_AT_encoding")
    if _BUILT_IN.fullmatch(name):
        return name
    integer = size in (1, 2, 4, 8) and encoding in (None, *_SIGNED, *_UNSIGNED)
    return f"{'' if encoding in _SIGNED else 'u'}int{8 * size}_t" if integer else None


def _spell_array(entry: Any, qualifiers: tuple[str, ...]) -> _Spelling | None:
    element = _spell(_type(entry), qualifiers)
    if not element or _value(entry, "DW_AT_GNU_vector") or _underlying(_type(entry)).tag in _TAGGED:
        return None  # C has no array of a structure that is only declared
    bounds = "".join(f"[{_length(child)}]" for child in entry.iter_children()) + element.after
    return None if "][]" in bounds else element._replace(after=bounds)


def _length(subrange: Any) -> str:
    for name, more in ("DW_AT_count", 0), ("DW_AT_upper_bound", 1):
        if (bound := subrange.attributes.get(name)) and re.search("data|const", bound.form):
            return str(bound.value + more)
    return ""


def _is_const(entry: Any) -> bool:
    if entry and entry.tag in (*_QUALIFIERS, "DW_TAG_typedef", "DW_TAG_array_type"):
        return entry.tag == "DW_TAG_const_type" or _is_const(_type(entry))
    return False
