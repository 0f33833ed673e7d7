"""Built-in backends."""

from qrl.api import Backend, hookimpl
from qrl_plugins.backends.clinicaltrials import ClinicalTrials
from qrl_plugins.backends.keywords import KeywordBackend
from qrl_plugins.backends.local import Local
from qrl_plugins.backends.opensearch import OpenSearch
from qrl_plugins.backends.pubmed import PubMed
from qrl_plugins.backends.pyserini import Pyserini


@hookimpl
def qrl_backends() -> list[type[Backend]]:
    return [Local, KeywordBackend, PubMed, ClinicalTrials, Pyserini, OpenSearch]
