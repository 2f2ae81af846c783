"""Row: one task's time beside its peer's, with what is needed to judge the ratio."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """`goal` is the ratio to reach. `quality_met` is whether our answers are as good as the peer's, and `parts`
    divides our time. The FLOPs are those that each side's way of working needs."""

    task: str
    size: str
    peer: str
    peer_seconds: float
    our_seconds: float
    goal: float
    quality_met: bool = True
    peer_accuracy: float | None = None
    our_accuracy: float | None = None
    agreement: str = ""
    peer_views: str = ""
    our_views: str = ""
    peer_onednn: str = ""
    parts: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    peer_flops: float | None = None
    our_flops: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds

    @property
    def met(self) -> bool:
        return bool(self.ratio >= self.goal and self.quality_met)

    @property
    def profile(self) -> str:
        longest_first = sorted(self.parts.items(), key=lambda part: -part[1])
        return "; ".join(f"{name} {seconds:.2f} s" for name, seconds in longest_first)

    def __str__(self) -> str:
        times = f"{self.peer}: {self.peer_seconds:.4g} s. Ours: {self.our_seconds:.4g} s"
        verdict = f"{self.ratio:.1f} times as fast, goal {self.goal:g}: {'met' if self.met else 'missed'}"
        scored = self.peer_accuracy is not None and self.our_accuracy is not None
        accuracy = f"Accuracy: peer {self.peer_accuracy:.3f}, ours {self.our_accuracy:.3f}" if scored else ""
        lines = [
            f"{self.task}; {self.size}",
            times,
            verdict,
            accuracy,
            self.agreement,
            self.profile,
            self.note,
        ]
        return "\n    ".join(filter(None, lines))
