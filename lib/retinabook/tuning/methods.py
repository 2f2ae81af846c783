"""Three searches over the PSO paper's space, on one budget. Each asks for one trial at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

BOUNDS = {"learning_rate": (1e-5, 1e-3), "batch_size": (16, 64), "dropout": (0.1, 0.5)}
LOW, HIGH = np.array(list(BOUNDS.values()), dtype=float).T
Fitness = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Budget:
    """A swarm tries each particle where it starts, then once per iteration."""

    particles: int = 5
    iterations: int = 5

    @property
    def trials(self) -> int:
        return self.particles * (self.iterations + 1)


def settings_at(point: np.ndarray) -> dict[str, float]:
    """Rounded, so that a replayed search names the same runs on any machine."""
    rate, batch, dropout = np.clip(point, LOW, HIGH)
    return {
        "learning_rate": float(f"{rate:.3g}"),
        "batch_size": round(batch),
        "dropout": round(float(dropout), 3),
    }


def swarm(fitness: Fitness, budget: Budget, seed: int) -> None:
    """pyswarm at its default coefficients, as in the paper, but never stopping early, so that budgets match."""
    from pyswarm import pso

    failures: list[BaseException] = []

    def loss(point: np.ndarray) -> float:
        # An exception can't pass through pyswarm's compiled loop, so it waits until the loop ends.
        try:
            return 0.0 if failures else -fitness(point)
        except BaseException as error:
            failures.append(error)
            return 0.0

    pso(
        loss,
        LOW,
        HIGH,
        swarmsize=budget.particles,
        maxiter=budget.iterations,
        minstep=-1,
        minfunc=-1,
        seed=seed,
    )
    if failures:
        raise failures[0]


def random_search(fitness: Fitness, budget: Budget, seed: int) -> None:
    """Uniform in the same box. Its first trials are the swarm's starting points, which pairs the two."""
    for point in np.random.default_rng(seed).uniform(LOW, HIGH, (budget.trials, len(BOUNDS))):
        fitness(point)


def tpe(fitness: Fitness, budget: Budget, seed: int) -> None:
    """Optuna's tree-structured Parzen estimator, after as many random trials as the swarm has particles."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=budget.particles)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(budget.trials):
        trial = study.ask()
        study.tell(trial, fitness(np.array([trial.suggest_float(name, *BOUNDS[name]) for name in BOUNDS])))


METHODS = {"PSO": swarm, "Random search": random_search, "TPE": tpe}
