"""What a person sees of a run: a progress bar and the closing table."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from selective_replay.run.scores import Summary


class ProgressBar:
    """A bar on a terminal; elsewhere, as under `ros2 launch`, a line whenever the work changes."""

    def __init__(self, total: int) -> None:
        self._console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description:<20}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=self._console,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._row = self._bar.add_task("starting", total=total)
        self._total = total
        self._work = ""
        self._bar.start()

    def show(self, work: str, done: int) -> None:
        if work != self._work and not self._console.is_terminal:
            self._console.out(f"episode {done} of {self._total}: {work}", highlight=False)
        self._work = work
        self._bar.update(self._row, description=work, completed=done)

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()


def print_table(summary: Summary) -> None:
    table = Table("task")
    for heading in ("success", "collision", "time-out", "time to cross"):
        table.add_column(heading, justify="right")
    for name, score in summary["tasks"].items():
        rates = (f"{score[rate]:.1%}" for rate in ("success", "collision", "timeout"))
        seconds = "-" if score["mean_time"] is None else f"{score['mean_time']:.1f} s"
        table.add_row(Text(name), *rates, seconds)
    table.add_section()
    table.add_row("mean", f"{summary['mean_success']:.1%}", style="bold")
    table.add_row("worst", f"{summary['worst_success']:.1%}")
    Console().print(table)
