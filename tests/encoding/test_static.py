"""The static encoder, which imitates a sentence encoder."""

import numpy as np
import pytest

from qrl.api import Encoder, StaticEncoder, load_state, save_state

SYLLABLES = [first + second for first in "bdklmnrst" for second in "aeiou"]


def phrases(seed, count, syllables=SYLLABLES):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(syllables, rng.integers(1, 5))) for _ in range(count)]


@pytest.fixture(scope="module")
def teacher(tiny_encoder):
    return Encoder(tiny_encoder, caches=False)


@pytest.fixture(scope="module")
def student(teacher):
    texts = phrases(0, 400)
    return teacher.distil(texts, [teacher.texts(texts[:100], "query"), teacher.texts(texts[100:], "query")])


@pytest.mark.parametrize("syllables", [SYLLABLES, ["zy", "qu", "ph", "wh", "ex", "ov", "ig", "yc"]], ids=["met", "new"])
def test_an_unseen_text_is_nearest_to_its_own_embedding(teacher, student, syllables):
    texts = list({frozenset(text.split()): text for text in phrases(1, 20, syllables)}.values())
    cosines = student.texts(texts).dot(teacher.texts(texts, "query"))
    assert cosines.diagonal().mean() > 0.9
    assert (cosines.argmax(axis=1) == np.arange(len(texts))).mean() > 0.8


def test_any_text_gives_a_unit_vector_that_depends_on_no_batch_and_survives_saving(student, tmp_path):
    texts = ["", " ", "红色", "\x00", "\ud83d", "desk " * 10_000, *phrases(2, 10)]
    together = student.texts(texts).floats()
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=0.01)
    save_state(tmp_path / "state.npz", student.state())
    saved = StaticEncoder.from_state(load_state(tmp_path / "state.npz"))
    assert (np.vstack([saved.texts([text]).floats() for text in texts]) == together).all()
    assert len(saved.texts([])) == 0


def test_a_saved_copy_teaches_the_same(teacher, tmp_path):
    teacher.save(tmp_path / "copy")
    texts = phrases(3, 50)
    embeddings = [teacher.texts(texts, "query")]
    tables = [one.distil(texts, embeddings).table.floats() for one in (teacher, Encoder(str(tmp_path / "copy")))]
    assert (tables[0] == tables[1]).all()
