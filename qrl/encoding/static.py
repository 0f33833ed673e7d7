"""Embedding short texts without a network, as the sum of a fitted vector for each token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qrl.encoding.vectors import Vectors

if TYPE_CHECKING:
    from tokenizers import Tokenizer

LONGEST_TEXT = 2000
RIDGE = 0.1
ITERATIONS = 12


@dataclass(frozen=True)
class StaticEncoder:
    """Imitates an `Encoder` in a small part of its time, and needs no torch. It ignores the order of words."""

    tokenizer: "Tokenizer"
    table: Vectors
    """A row for each of the tokenizer's tokens."""

    @classmethod
    def fit(cls, tokenizer: "Tokenizer", inputs: np.ndarray, texts: Sequence[str], embeddings: np.ndarray) -> Self:
        """Two ridge regressions, so that each text's tokens add up to its embedding.

        The first maps `inputs`, the encoder's own input vectors, and so gives a meaning to tokens that no text has.
        The second corrects each token that the texts do have.
        """
        bags = _bags([_token_ids(tokenizer, text) for text in texts], len(inputs))
        features = inputs - inputs.mean(axis=0)
        features /= np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
        summed = bags @ features
        gram = summed.T @ summed + RIDGE * np.eye(features.shape[1], dtype=np.float32)
        table = features @ np.linalg.solve(gram, summed.T @ embeddings)
        used = np.unique(bags.indices)
        table[used] += _sparse_ridge(bags[:, used], embeddings - bags @ table)
        return cls(tokenizer, Vectors.quantise(table))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        from tokenizers import Tokenizer

        return cls(Tokenizer.from_buffer(state["tokenizer"].tobytes()), Vectors.from_state(state, "tokens"))

    def state(self) -> dict[str, Any]:
        """Entries for `save_state`."""
        return self.table.state("tokens") | {"tokenizer": np.frombuffer(self.tokenizer.to_str().encode(), np.uint8)}

    def texts(self, texts: Sequence[str]) -> Vectors:
        """Embed texts as unit vectors."""
        sums = np.zeros((len(texts), self.table.codes.shape[1]), np.float32)
        for row, text in enumerate(texts):
            sums[row] = self.table[_token_ids(self.tokenizer, text)].floats().sum(axis=0)
        return Vectors.normalised(sums)


def encodable(text: str) -> str:
    """A tokenizer refuses half of a surrogate pair, which JSON can hold."""
    return text[:LONGEST_TEXT].encode(errors="replace").decode()


def _token_ids(tokenizer: "Tokenizer", text: str) -> list[int]:
    return list(tokenizer.encode(encodable(text)).ids or [0])


def _bags(sequences: Sequence[Sequence[int]], tokens: int) -> Any:
    """A row of token counts for each sequence, scaled since the length of a sum grows as the root of its terms."""
    from scipy import sparse

    sizes = np.array(list(map(len, sequences)))
    places = np.arange(len(sizes)).repeat(sizes), np.concatenate(sequences)
    return sparse.csr_array(((sizes**-0.5).repeat(sizes).astype(np.float32), places), (len(sizes), tokens))


def _sparse_ridge(features: Any, targets: np.ndarray) -> np.ndarray:
    """Solves for all of the targets' columns at once, by conjugate gradients."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    right = features.T @ targets
    diagonal = (features.power(2).sum(axis=0) + RIDGE).repeat(right.shape[1])

    def apply(flat: np.ndarray) -> np.ndarray:
        return np.asarray((features.T @ (features @ flat.reshape(right.shape))).ravel() + RIDGE * flat)

    system = LinearOperator((right.size, right.size), apply, dtype=np.float32)
    solution, _ = cg(system, right.ravel(), M=diags_array(1 / diagonal), maxiter=ITERATIONS)
    return np.asarray(solution.reshape(right.shape))
