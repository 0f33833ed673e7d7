"""An exporter that adds the keywords to an existing OpenSearch or Elasticsearch index."""

import json
from itertools import chain, count, islice

from pydantic import Field, PositiveInt

from qrl.api import Exporter, ExportJob, write_json, write_jsonl
from qrl_plugins.exporters.tables import as_rows

LONGEST_TERM = 8191
"""Lucene refuses a document with a term of over 32,766 bytes."""


class OpenSearchFiles(Exporter):
    """Writes a mapping, bulk files and a search template for OpenSearch or Elasticsearch."""

    name = "opensearch"

    field: str = Field("qrl_keywords", pattern=r"^[A-Za-z]\w*$")
    """The name of the field that is added to each document."""
    documents_per_file: PositiveInt = 50_000
    """The size of a bulk file. The default keeps it under the 100 MB that a cluster takes in one request."""

    def export(self, job: ExportJob) -> None:
        mapping = {"type": "keyword", "ignore_above": LONGEST_TERM, "fields": {"words": {"type": "text"}}}
        write_json(job.out / "mapping.json", {"properties": {self.field: mapping}})
        # The filter decides what is retrieved, and BM25 over the keywords' words ranks it.
        query = {
            "filter": {"terms": {self.field: "{{terms}}"}},
            "should": {"match": {f"{self.field}.words": "{{query}}"}},
        }
        source = json.dumps({"size": "{{size}}{{^size}}10{{/size}}", "query": {"bool": query}})
        source = source.replace('"{{terms}}"', "{{#toJson}}terms{{/toJson}}")
        write_json(job.out / "template.json", {"script": {"lang": "mustache", "source": source}})
        write_jsonl(job.out / "queries.jsonl", as_rows(job.queries))

        items = iter(job.items)
        for number in count(1):
            if (first := next(items, None)) is None:
                break
            # An update without `upsert` changes this one field, and never creates or replaces a document.
            lines = (
                line
                for item in chain([first], islice(items, self.documents_per_file - 1))
                for line in ({"update": {"_id": item.id}}, {"doc": {self.field: item.terms}})
            )
            write_jsonl(job.out / f"bulk-{number:04}.ndjson", lines)
