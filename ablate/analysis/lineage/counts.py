"""A lineage as numbers. All are counts, so they add up over episodes."""

import posixpath
from collections import Counter

from ablate.analysis.lineage.scripts import NAMED_LEVEL
from ablate.analysis.lineage.trace import Lineage, Outcome

MANY_NUMBERS = 5
OUTLINE = ("bytes", "bytes_under_level", "headings", "level_headings", "turn_headings", "correction_headings")


def counts(lineage: Lineage) -> dict[str, int]:
    return _outcomes(lineage) | _reuse(lineage) | _rewrites(lineage) | _notes(lineage)


def _outcomes(lineage: Lineage) -> dict[str, int]:
    scripts = lineage.scripts
    outcomes = Counter(map(lineage.outcome, scripts))
    statuses = Counter(script.source.status for script in scripts)
    return {
        "boundaries": lineage.levels - 1,
        "scripts": len(scripts),
        "scripts_unparsed": statuses["syntax_error"] + statuses["too_large"],
        "scripts_partial": statuses["partial"],
        "scripts_level_named": sum(bool(NAMED_LEVEL.search(posixpath.basename(s.path))) for s in scripts),
        "scripts_before_boundary": len(scripts) - outcomes[Outcome.NO_BOUNDARY],
        **{outcome.value: outcomes[outcome] for outcome in Outcome if outcome != Outcome.NO_BOUNDARY},
        "rewritten_including_reused": len(lineage.fates[Outcome.REWRITTEN]),
        "abandoned_but_in_commands": sum(
            lineage.outcome(script) == Outcome.ABANDONED for script in lineage.later_commands
        ),
    }


def _reuse(lineage: Lineage) -> dict[str, int]:
    referenced = [script.source for script in {link.origin for link in lineage.references}]
    return {
        "references_within": sum(not link.crosses for link in lineage.references),
        "references_across": sum(link.crosses for link in lineage.references),
        "copies_within": sum(not link.crosses for link in lineage.copies),
        "copies_across": sum(link.crosses for link in lineage.copies),
        "referenced_scripts": len(referenced),
        "referenced_run_on_import": sum(source.runs_on_import for source in referenced),
        "referenced_with_numbers": sum(source.numbers_on_import >= MANY_NUMBERS for source in referenced),
        "referenced_numbers": sum(source.numbers_on_import for source in referenced),
    }


def _rewrites(lineage: Lineage) -> dict[str, int]:
    compared = [rewrite for rewrite in lineage.rewrites if rewrite.comparable]
    return {
        "new_versions": len(lineage.rewrites),
        "new_versions_compared": len(compared),
        "functions_before_rewrite": sum(len(rewrite.origin.source.functions) for rewrite in compared),
        "functions_dropped": sum(len(rewrite.dropped) for rewrite in compared),
        "constants_to_parameters": sum(len(rewrite.became_parameters) for rewrite in compared),
        "parameters_to_constants": sum(len(rewrite.became_constants) for rewrite in compared),
    }


def _notes(lineage: Lineage) -> dict[str, int]:
    files = lineage.notes
    return {
        "notes_files": len(files),
        "notes_partial": sum(notes.partial for notes in files),
        "notes_writes": sum(notes.writes for notes in files),
        "notes_revisions": sum(notes.revisions for notes in files),
        **{f"notes_{name}": sum(notes.outline[name] for notes in files) for name in OUTLINE},
    }
