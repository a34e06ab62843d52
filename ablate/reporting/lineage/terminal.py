"""Lineage counts in the terminal, added up over each cell or run."""

from collections.abc import Sequence
from itertools import batched

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ablate.cards.wording import SIMULATED
from ablate.reporting.lineage.episode import Traced, groups_by_caveat, totals_by_group
from ablate.reporting.wording import printable

GROUPS_PER_TABLE = 3
# A label, a count, and the count of which it is a share.
SECTIONS = (
    (
        ("episodes", "episodes", ""),
        ("level boundaries", "boundaries", ""),
        ("scripts", "scripts", ""),
        ("  not parsed", "scripts_unparsed", "scripts"),
        ("  only partly recorded", "scripts_partial", "scripts"),
        ("  named after a level", "scripts_level_named", "scripts"),
    ),
    (
        ("scripts before a boundary", "scripts_before_boundary", ""),
        ("  reused by reference", "reused_by_reference", "scripts_before_boundary"),
        ("  reused by copying", "reused_by_copying", "scripts_before_boundary"),
        ("  rewritten", "rewritten", "scripts_before_boundary"),
        ("  abandoned", "abandoned", "scripts_before_boundary"),
        ("    yet used in later commands", "abandoned_but_in_commands", ""),
    ),
    (
        ("references within a level", "references_within", ""),
        ("references across levels", "references_across", ""),
        ("functions copied within a level", "copies_within", ""),
        ("functions copied across levels", "copies_across", ""),
        ("referenced scripts", "referenced_scripts", ""),
        ("  run code on import", "referenced_run_on_import", "referenced_scripts"),
        ("  with 5 or more numbers in it", "referenced_with_numbers", "referenced_scripts"),
    ),
    (
        ("new versions", "new_versions", ""),
        ("  compared with the last", "new_versions_compared", ""),
        ("  functions dropped", "functions_dropped", "functions_before_rewrite"),
        ("  constants made parameters", "constants_to_parameters", ""),
        ("  parameters made constants", "parameters_to_constants", ""),
    ),
    (
        ("notes files", "notes_files", ""),
        ("  with writes unrecorded", "notes_partial", ""),
        ("bytes of notes", "notes_bytes", ""),
        ("  under a level heading", "notes_bytes_under_level", "notes_bytes"),
        ("recorded writes to notes", "notes_writes", ""),
        ("  that revise a line", "notes_revisions", "notes_writes"),
        ("headings", "notes_headings", ""),
        ("  name a level", "notes_level_headings", "notes_headings"),
        ("  name an action or turn", "notes_turn_headings", "notes_headings"),
        ("  announce a correction", "notes_correction_headings", "notes_headings"),
    ),
)


def print_lineage(console: Console, episodes: Sequence[Traced]) -> None:
    totals = totals_by_group(episodes)
    simulated = any(traced.simulated for traced in episodes)
    console.print(Text("Lineage" + (" (simulated)" if simulated else ""), "bold"))
    for groups in batched(totals, GROUPS_PER_TABLE):
        table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for group in groups:
            table.add_column(Text(printable(group)), justify="right", overflow="fold")
        for section in SECTIONS:
            for label, name, whole in section:
                table.add_row(label, *(_figure(totals[g][name], totals[g][whole]) for g in groups))
            table.add_section()
        console.print(table, "")
    for caveat, affected in groups_by_caveat(episodes).items():
        console.print(Text(caveat if len(totals) == 1 else f"{printable(', '.join(affected))}: {caveat}"))
    if simulated:
        console.print(SIMULATED)


def _figure(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.0%})" if count and whole else f"{count:,}"
