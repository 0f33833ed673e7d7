"""An exporter that adds a run's rewrites to an existing OpenSearch or Elasticsearch index and search."""

from collections.abc import Callable
from itertools import chain, count, islice
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from qrl.api import Entry, Exporter, ExportJob, InputPath, UserError, WeightedTerms, warn, write_json, write_jsonl
from qrl_plugins.backends.opensearch import OpenSearch
from qrl_plugins.backends.opensearch_clauses import TERMS_FIELD, ClusterScale, ClusterScoring
from qrl_plugins.backends.opensearch_template import Template
from qrl_plugins.exporters import opensearch_search as search
from qrl_plugins.exporters.tables import as_rows
from qrl_plugins.search.gate import stated_constraints
from qrl_plugins.search.item_terms import item_term_options, level_of, stem_levels, term_stems
from qrl_plugins.search.kinds import Kinds, brands_of
from qrl_plugins.search.negation import NEGATING

LONGEST_TERM = 8191
"""Lucene refuses a document with a term of over 32,766 bytes."""
TITLE_SEARCH = '{"query": {"match": {"title": "{{query}}"}}}'


class OpenSearchFiles(Exporter, ClusterScoring):
    """Writes a search template for OpenSearch or Elasticsearch, and for the items a mapping and bulk files."""

    name = "opensearch"

    template: InputPath | None = None
    """The shop's own search, with {{query}} for what was typed. By default, that of an `opensearch` backend."""
    field: str | None = Field(None, pattern=r"^[A-Za-z]\w*$")
    """The field that is added to each document: by default `qrl_terms`, or for keywords `qrl_keywords`."""
    keyword_boost: PositiveFloat = 5
    """What sharing a keyword with the query adds to the score of a hit of `template`."""
    documents_per_file: PositiveInt = 50_000
    """The size of a bulk file. The default keeps it under the 100 MB that a cluster takes in one request."""

    def export(self, job: ExportJob) -> None:
        if job.language not in ("keywords", WeightedTerms.LANGUAGE):
            raise UserError(f"--format opensearch is for keywords and weighted terms, not '{job.language}'; use csv")
        source = self._export_keywords(job) if job.language == "keywords" else self._export_terms(job)
        write_json(job.out / "template.json", {"script": {"lang": "mustache", "source": source}})
        if "query" in job.sides:
            write_jsonl(job.out / "queries.jsonl", as_rows(job.queries))

    def _export_keywords(self, job: ExportJob) -> str:
        field = self.field or "qrl_keywords"
        shop = self.template and Template.read(self.template, "exporter.template", other_slots=True)
        if "item" in job.sides:
            mapping = {"type": "keyword", "ignore_above": LONGEST_TERM, "fields": {"words": {"type": "text"}}}
            self._write_field(job, field, mapping, lambda item: item.terms)
        return search.with_keywords(shop, field, self.keyword_boost) if shop else search.keywords_alone(field)

    def _export_terms(self, job: ExportJob) -> str:
        cluster = job.backend if isinstance(job.backend, OpenSearch) else None
        if path := self.template or (cluster and cluster.template):
            shop = Template.read(path, "exporter.template", other_slots=True)
        else:
            warn("template.json adds to a plain search of the field 'title'; give your own as exporter.template=FILE")
            shop = Template(TITLE_SEARCH, "the search of titles")
        trained = item_term_options(job.backend)
        is_legacy = self.legacy_bm25 or bool(cluster and cluster.legacy_bm25)
        points = ClusterScale(item_boost=trained.item_boost, legacy_bm25=is_legacy).points_in(shop)
        field = (self.field or TERMS_FIELD) if "item" in job.sides else None
        source = search.with_weighted_terms(shop, field, points)
        if field:
            self._write_item_terms(job, field)
        return source

    def _write_item_terms(self, job: ExportJob, field: str) -> None:
        # With this similarity, a match scores its field's boost, whatever the other items and terms are.
        words = {"type": "text", "analyzer": "english", "similarity": "boolean", "index_options": "docs"}
        subfields = dict.fromkeys([*search.LEVEL_FIELDS, search.STATED], words)
        subfields[search.UNLESS] = words | {"analyzer": "standard"}
        kinds = Kinds(brands_of(job.read_items()))
        stated = {item.id: " ".join([search.ANY_QUERY, *stated_constraints(item, kinds)]) for item in job.read_items()}

        def value_of(item: Entry) -> dict[str, str]:
            return _by_level(item) | {search.STATED: stated[item.id], search.UNLESS: " ".join(NEGATING)}

        self._write_field(job, field, {"properties": subfields}, value_of)

    def _write_field(self, job: ExportJob, field: str, mapping: object, value_of: Callable[[Entry], Any]) -> None:
        write_json(job.out / "mapping.json", {"properties": {field: mapping}})
        items = iter(job.items)
        for number in count(1):
            if (first := next(items, None)) is None:
                break
            # An update without `upsert` changes this one field, and never creates or replaces a document.
            lines = (
                line
                for item in chain([first], islice(items, self.documents_per_file - 1))
                for line in ({"update": {"_id": item.id}}, {"doc": {field: value_of(item)}})
            )
            write_jsonl(job.out / f"bulk-{number:04}.ndjson", lines)


def _by_level(item: Entry) -> dict[str, str]:
    """Every subfield is written, so that an earlier export's words do not stay."""
    levels = stem_levels(item.rewrite)
    terms = [(term, level_of(weight)) for term, weight in WeightedTerms(item.rewrite).terms]
    counted = [(term, level) for term, level in terms if level in map(levels.get, term_stems(term))]
    return {name: " ".join(term for term, level in counted if level & bit) for name, bit in search.LEVEL_FIELDS.items()}
