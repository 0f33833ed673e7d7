"""Free text."""

from qrl.api import Language


class TextLanguage(Language):
    """Free text for a search engine that ranks by shared words."""

    name = "text"
