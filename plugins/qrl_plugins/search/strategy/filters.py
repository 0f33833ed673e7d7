"""Published search filters for a study design, word for word in their PubMed form."""

from typing import Literal, NamedTuple

FilterName = Literal["cochrane-rct", "cochrane-rct-precise", "systematic-reviews"]

_HANDBOOK = "Cochrane Handbook, Technical Supplement to Chapter 4"
_TRIALS = "randomized controlled trial[pt] OR controlled clinical trial[pt] OR randomized[tiab] OR placebo[tiab]"
_HUMANS = "NOT (animals[mh] NOT humans[mh])"


class Filter(NamedTuple):
    query: str
    source: str


FILTERS: dict[FilterName, Filter] = {
    "cochrane-rct": Filter(
        f"({_TRIALS} OR drug therapy[sh] OR randomly[tiab] OR trial[tiab] OR groups[tiab]) {_HUMANS}",
        f"Cochrane's filter for randomised trials, sensitivity-maximising version, 2008 revision ({_HANDBOOK})",
    ),
    "cochrane-rct-precise": Filter(
        f"({_TRIALS} OR clinical trials as topic[mh:noexp] OR randomly[tiab] OR trial[ti]) {_HUMANS}",
        f"Cochrane's filter for randomised trials, sensitivity- and precision-maximising version, 2008 revision"
        f" ({_HANDBOOK})",
    ),
    "systematic-reviews": Filter("systematic[sb]", "NLM's subset of systematic reviews in PubMed"),
}
