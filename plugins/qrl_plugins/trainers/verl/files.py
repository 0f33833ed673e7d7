"""The files that qrl and verl exchange while a job runs."""

from pathlib import Path


class Files:
    """A job's folder, which is verl's working directory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.absolute()
        self.train, self.validation = folder / "train.parquet", folder / "validation.parquet"
        self.agent, self.endpoint = folder / "agent.yaml", folder / "endpoint.json"
        self.checkpoints, self.best = folder / "steps", folder / "best"
        self.unscored, self.validated = folder / "unscored-validation.json", folder / "validated-step.json"
        self.log, self.metrics = folder / "verl.log", folder / "verl-metrics.jsonl"

    def saved_step(self) -> int:
        """The step of verl's latest checkpoint, or 0 if it has none."""
        marker = self.checkpoints / "latest_checkpointed_iteration.txt"
        return int(marker.read_text() or 0) if marker.exists() else 0

    def step(self, number: int) -> Path:
        return self.checkpoints / f"global_step_{number}"
