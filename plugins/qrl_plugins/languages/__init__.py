"""Built-in languages of rewrites."""

from qrl.api import Language, hookimpl
from qrl_plugins.languages.blocks import BlocksLanguage
from qrl_plugins.languages.boolean import BooleanLanguage
from qrl_plugins.languages.keywords import KeywordsLanguage
from qrl_plugins.languages.terms import TermsLanguage
from qrl_plugins.languages.text import TextLanguage


@hookimpl
def qrl_languages() -> list[type[Language]]:
    return [BooleanLanguage, BlocksLanguage, TextLanguage, KeywordsLanguage, TermsLanguage]
