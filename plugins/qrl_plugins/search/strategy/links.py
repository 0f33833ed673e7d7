"""The words that join the clauses of a question, by what they say of the clause that follows."""


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.split(","))


EXCLUDING = _phrases("excluding, except, other than, but not, not including, particularly, especially, in particular")
"""Nothing after these is searched, up to a semicolon. It is excluded, or it is only a part of what came before."""
DENYING = _phrases(
    """without, not, no, never, neither, cannot, with or without, with and without, free of, free from, regardless of,
    irrespective of"""
)
COMPARING = _phrases(
    """versus, vs, than, rather than, instead of, compared, compared with, compared to, in comparison with,
    in comparison to, superior to, inferior to"""
)
"""As with `DENYING`, the next thing that is named is not searched."""
EXAMPLES = _phrases("such as, including, e g, eg, i e, ie, specifically, namely, like, for example")
EFFECTS = _phrases(
    """reduce, reduces, improve, improves, prevent, prevents, increase, increases, decrease, decreases, affect, affects,
    cause, causes, predict, predicts, relieve, relieves, lowers, raise, raises, shorten, shortens, delay, delays, on,
    slow, slows, associated with, linked to, lead to, leads to, protect against, and the risk of, and risk of"""
)
"""In a whole question, these come before an outcome."""
PEOPLE_LINKS = _phrases("with, in, among, for, who, undergoing, receiving, after, following, during, ;, :")
"""These begin a description of people, and so end whatever was being ruled out."""
MEANS = _phrases("of, with, using, via, by, through, plus, +, based, containing, incorporating, involving, combining")
"""These go on describing an intervention. Any other link begins its purpose or its setting."""
UNDERGONE = _phrases("undergoing, undergone, receiving, requiring, experiencing, experienced, after, following")
CAUSED = _phrases("induced, related, associated")
_OTHER_LINKS = _phrases(
    """which, that, whose, to, from, at, before, presenting, having,
    suffering, seeking, exhibiting, attending, targeting, affecting, influencing, as, under, against, between, due,
    despite, while, when, but, within, about, towards, into, emphasizing, emphasising, addressing, focusing,
    help, helps, treat, ?, ."""
)
ASKING = frozenset(f", {word}" for word in ("does", "do", "is", "are", "can", "should", "what", "how", "which"))
"""These begin the question proper, as in "In adults with asthma, does yoga…"."""
CONJUNCTIONS = frozenset(("and", "or", "nor", ",", "/", "&"))

_RULING_OUT = EXCLUDING | DENYING | COMPARING
LINKS = _RULING_OUT | ASKING | EXAMPLES | EFFECTS | PEOPLE_LINKS | MEANS | UNDERGONE | CAUSED | _OTHER_LINKS
