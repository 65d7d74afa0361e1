"""Shader text as tokens, and as lines that know where they came from."""

import re
from typing import NamedTuple

from ..._errors import ShaderError

TOKEN = re.compile(r"\.?\d[\w.]*|\w+|\|\||&&|<<|>>|[-+*/%&|^=!<>]=|\S")
_SHOWN_CHARACTERS = 200


class Line(NamedTuple):
    text: str
    file: str
    number: int

    def error(self, message: str) -> ShaderError:
        text = self.text.strip()
        shown = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
        return ShaderError(f"{self.file}:{self.number}: {message}\n    {shown}".rstrip())
