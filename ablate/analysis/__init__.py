"""Statistics as pure functions of tables. docs/statistics.md gives the method."""

from ablate.analysis.design import Arms
from ablate.analysis.factorial import Analysis, analyse

__all__ = ["Analysis", "Arms", "analyse"]
