"""A language model behind one of the three back ends, connected when it is first needed."""

from collections.abc import Iterable, Iterator
from typing import Any

from ensemble_eval.judges.llm.backend import Backend, Reply, Request
from ensemble_eval.judges.llm.keys import key_variable
from ensemble_eval.judges.llm.local import LocalBackend, engine_key
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.llm.spending import Budget


class Model:
    def __init__(self, spec: Spec, options: Options):
        self.spec, self.options = spec, options
        self.budget = Budget()
        self.weights = "" if spec.url else engine_key(spec, options)
        self._backend: Backend | None = None
        # A wrong set-up should show now, not after the panel's other judges have run.
        if spec.url:
            key_variable(spec.url, options.api_key_env)
        else:
            self._backend = LocalBackend(spec, options)

    def __getstate__(self) -> dict[str, Any]:
        # Another process reads its own key and loads its own weights.
        return self.__dict__ | {"_backend": None}

    def free_memory(self) -> None:
        if isinstance(self._backend, LocalBackend):
            self._backend.unload()

    def run(self, requests: Iterable[tuple[int, Request]]) -> Iterator[tuple[int, Reply]]:
        """Answer numbered requests greedily and in any order, reading only a little ahead."""
        if self._backend is None and self.spec.url:
            from ensemble_eval.judges.llm.server import Server  # The openai package loads slowly.

            self._backend = Server(self.spec, self.options, self.budget)
        self._backend = self._backend or LocalBackend(self.spec, self.options)
        yield from self._backend.run(requests)
