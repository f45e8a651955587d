"""A search by ICOA, kept as an Optuna study that any number of workers can share.

Trial n is ICOA's nth candidate. Every worker runs the same seeded ICOA on the values in the study,
so all agree on the candidates, and the result does not depend on who evaluated which.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import optuna
from optuna.distributions import FloatDistribution
from optuna.exceptions import StorageInternalError, UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError
from tqdm import tqdm

from bayguard.errors import InputError
from bayguard.quantities import Floats
from bayguard_trainer.learning.optimisers import Problem, improved_coati, minimise

BEAT_S = 1
PATIENCE_S = 15  # without a beat, before another worker takes a trial over

Bounds = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Search:
    name: str  # workers share a search only if all that decides its values is in its name
    seed: int
    population: int
    evaluations: int
    storage: str | None = None

    def run(self, function: Callable[[Floats], Floats], bounds: Bounds, at_once: int) -> Floats:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        low, high = np.array(list(bounds.values())).T
        problem = Problem(
            low, high, self.population, self.evaluations, np.random.default_rng(self.seed)
        )
        name = f"{self.name}, seed {self.seed}, {self.population} coatis, {self.evaluations} trials"
        try:
            worker = _Worker(open_storage(self.storage), name, function, bounds, at_once)
            with tqdm(desc="searching", total=self.evaluations, disable=None, leave=False) as bar:

                def values(points: Floats) -> Floats:
                    found = worker.values(points)
                    bar.update(len(points))
                    return found

                return minimise(improved_coati, values, problem)[0]
        except (SQLAlchemyError, StorageInternalError) as error:
            raise InputError(f"--storage failed; its finished trials are kept: {error}") from error


def open_storage(url: str | None) -> optuna.storages.BaseStorage:
    for wait_s in (0.5, 1, 0):  # workers that start together race to make the tables
        try:
            return optuna.storages.get_storage(url)
        except (
            SQLAlchemyError,
            StorageInternalError,
            ImportError,
            RuntimeError,
            ValueError,
        ) as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            time.sleep(wait_s)
    raise InputError(f"--storage cannot be opened: {cause}")


class _Worker:
    def __init__(
        self,
        storage: optuna.storages.BaseStorage,
        name: str,
        function: Callable[[Floats], Floats],
        bounds: Bounds,
        at_once: int,
    ) -> None:
        self._storage, self._function, self._bounds, self._at_once = (
            storage,
            function,
            bounds,
            at_once,
        )
        self._study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        self._study_id = storage.get_study_id_from_name(name)
        self._first = 0  # the number of the present generation's first trial
        self._beats: dict[int, tuple[object, float]] = {}  # each trial's last, and when it came

    def values(self, points: Floats) -> Floats:
        """Evaluates the points that no other worker has, and waits for the rest."""
        while True:
            trials = self._study.get_trials(deepcopy=False)[self._first :][: len(points)]
            if len(trials) < len(points):
                self._study.enqueue_trial({})  # one too many serves the next generation
            elif all(trial.state.is_finished() for trial in trials):
                self._first += len(points)
                return np.array([np.inf if each.value is None else each.value for each in trials])
            elif mine := list(islice(filter(self._claim, trials), self._at_once)):
                ids = [self._id(trial) for trial in mine]
                self._evaluate(ids, points[[trial.number - self._first for trial in mine]])
            else:
                time.sleep(0.1)

    def _id(self, trial: FrozenTrial) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, trial.number)

    def _claim(self, trial: FrozenTrial) -> bool:
        if trial.state == TrialState.RUNNING:
            # By this worker's clock, so that workstations need not agree on the time.
            beat, now_s = trial.user_attrs.get("beat"), time.monotonic()
            if self._beats.setdefault(trial.number, (beat, now_s))[0] != beat:
                self._beats[trial.number] = beat, now_s
            return now_s > self._beats[trial.number][1] + PATIENCE_S
        with contextlib.suppress(UpdateFinishedTrialError):
            waiting = trial.state == TrialState.WAITING
            return waiting and self._storage.set_trial_state_values(
                self._id(trial), TrialState.RUNNING
            )
        return False

    def _evaluate(self, ids: list[int], points: Floats) -> None:
        with self._beating(ids):
            values = np.nan_to_num(self._function(points), nan=np.inf)
        for trial_id, point, value in zip(ids, points.tolist(), values.tolist(), strict=True):
            with contextlib.suppress(UpdateFinishedTrialError):  # it was taken over
                for (name, ends), each in zip(self._bounds.items(), point, strict=True):
                    self._storage.set_trial_param(trial_id, name, each, FloatDistribution(*ends))
                self._storage.set_trial_state_values(trial_id, TrialState.COMPLETE, [value])

    @contextlib.contextmanager
    def _beating(self, ids: list[int]) -> Iterator[None]:
        def beat() -> None:
            while True:
                for trial_id in ids:
                    with contextlib.suppress(UpdateFinishedTrialError):
                        self._storage.set_trial_user_attr(trial_id, "beat", time.monotonic())
                if done.wait(BEAT_S):
                    return

        done = threading.Event()
        (thread := threading.Thread(target=beat, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
