import pytest

from qrl_plugins.search.strategy.thesaurus import Thesaurus, compile_mesh
from support.strategies import mesh_xml


@pytest.fixture(scope="session")
def mesh_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("mesh") / "desc.xml"
    path.write_text(mesh_xml())
    return path


@pytest.fixture(scope="session")
def thesaurus(mesh_file):
    return Thesaurus(compile_mesh(mesh_file))


@pytest.fixture(scope="session")
def real_mesh(real_data):
    return Thesaurus(compile_mesh(real_data / "mesh/desc.xml.gz"))
