"""How the answers of an input become a run's rows."""

from collections.abc import Iterable

from ensemble_eval.readers import Chunk


class Layout:
    """The rows as the input has them, all on the one criterion."""

    def chunks(self, chunks: Iterable[Chunk]) -> Iterable[Chunk]:
        return chunks

    def check(self) -> None:
        """Refuse labels that the rows have no criterion for."""

    def check_labels(self) -> None:
        """Refuse the run's labels if they are off a scale that was stated after them."""
