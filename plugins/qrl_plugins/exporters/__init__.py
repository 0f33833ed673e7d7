"""Built-in exporters."""

from qrl.api import Exporter, hookimpl
from qrl_plugins.exporters.opensearch import OpenSearchFiles
from qrl_plugins.exporters.tables import Csv, JsonLines


@hookimpl
def qrl_exporters() -> list[type[Exporter]]:
    return [JsonLines, Csv, OpenSearchFiles]
