"""Unicode's character data, for lua-utf8."""

import unicodedata

# Python does not expose the Other_Alphabetic property; these words in a mark's name stand for it.
_LETTER_LIKE = ("VOWEL", "LETTER", "ANUSVARA", "CANDRABINDU", "VISARGA", "CONSONANT SIGN", "POINT")


def classes(code: int) -> bytes:
    """Return the letters of the Lua pattern classes that hold a code point, with m for a mark."""
    character = chr(code)
    category = unicodedata.category(character)
    cased = character.islower() or character.isupper()
    letter = cased or category[0] == "L" or category == "Nl"
    if category[0] == "M":
        letter = letter or any(word in unicodedata.name(character, "") for word in _LETTER_LIKE)
    space = character.isspace() and not 0x1C <= code <= 0x1F
    member = {
        "a": letter,
        "c": category in ("Cc", "Cf", "Co"),
        "d": category == "Nd",
        "g": category[0] not in "CZ",
        "l": character.islower(),
        "m": category in ("Mn", "Me"),
        "p": category[0] == "P" or category in ("Sc", "Sk", "Sm"),
        "s": space,
        "u": character.isupper(),
        "w": letter or category[0] == "N",
        "x": unicodedata.normalize("NFKC", character) in tuple("0123456789abcdefABCDEF")
        and unicodedata.east_asian_width(character) in ("Na", "F"),
        "z": code == 0,
    }
    return "".join(name for name, holds in member.items() if holds).encode()


def change_case(code: int, case: bytes) -> int:
    """Map one code point to one: `case` is lower, upper, title or fold."""
    character = chr(code)
    # Python gives the full mappings, which may be longer; the simple one is then the next best.
    candidates = {
        b"lower": (character.lower()[0],),
        b"upper": (character.upper(), character.title()),
        b"title": (character.title(),),
        b"fold": (character.casefold(), character.lower()),
    }[case]
    return next((ord(mapped) for mapped in candidates if len(mapped) == 1), code)


def width(code: int) -> bytes:
    """Return how a terminal shows a code point: none, wide, ambiguous or narrow."""
    character = chr(code)
    category = unicodedata.category(character)
    if category in ("Mn", "Me", "Cf"):
        return b"none"
    if category == "Cn":  # Some versions of Python call every unassigned code point wide.
        return b"narrow"
    widths = {"W": b"wide", "F": b"wide", "A": b"ambiguous"}
    return widths.get(unicodedata.east_asian_width(character), b"narrow")


def compose(text: bytes) -> bytes:
    """Return valid UTF-8 text in Normalization Form C."""
    return unicodedata.normalize("NFC", text.decode()).encode()
