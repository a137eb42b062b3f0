"""A check from start to end: build, audit, replay what needs it, and fix."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from daps.asking.limits import MAX_COUNT, MAX_SECONDS, check_range
from daps.check import fixes, git
from daps.check.audit import Audited, audit
from daps.check.baseline import (
    Baseline,
    check_replaceable,
    read_baseline,
    resolved,
    split,
    write_baseline,
)
from daps.check.changes import Changes, changes_since
from daps.check.findings import Finding, Report
from daps.check.gaps import advise
from daps.check.rules import Rules
from daps.check.survey import Surveyed, has_more_than_gaps, may_have_calls, survey
from daps.check.targets import Targets, build_targets, files_outside
from daps.errors import DapsError
from daps.project import Project
from daps.prove.choice import chosen_model, user_variables

_MAX_REPLAYS = 4
_NAMED_FILES = 5


def _in_order(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.file, f.line, f.column, f.subject, f.declaration))


@dataclass
class _Check:
    project: Project
    home: Path
    targets: Targets
    baseline: Baseline
    changes: Changes
    index: Callable[[Sequence[str]], object]
    on_progress: Callable[[str, int, int], None]

    def _advise(self, gaps: Sequence[Audited], count: int) -> list[str]:
        """Returns a note if it fails. The audit stands without premises."""
        try:
            if gaps and count:
                self.index(sorted({one.module.name for one in gaps}))
                self.on_progress("selecting premises", 0, 0)
                advise(self.project, self.home, gaps, count)
        except DapsError as error:
            return [f"no premises could be selected: {error}"]
        return []

    def inspect(self, rules: Rules) -> tuple[Report, list[Surveyed]]:
        project, modules = self.project, self.targets.modules
        self.on_progress("auditing", 0, 0)
        audited, theorems = audit(project, self.home, modules, rules, self.changes)
        audited = [one for one in audited if one.is_affected]
        new = {*map(id, split(_in_order([one.finding for one in audited]), self.baseline)[0])}
        direct = [one for one in audited if one.finding.sorries]
        notes = self._advise([one for one in direct if id(one.finding) in new], rules.count)
        gaps = direct if rules.proves else []
        files = [
            Surveyed(m, m.source.read_bytes()) for m in modules if m.name in self.changes.modules
        ]
        with_gaps = {one.finding.module for one in gaps}
        replayed = [
            one
            for one in files
            if one.module.name in with_gaps or has_more_than_gaps(project, one.content, rules)
        ]

        def replay(one: Surveyed) -> None:
            own = [gap for gap in gaps if gap.finding.module == one.module.name]
            try:
                survey(project, self.home, one, own, rules)
            except DapsError as error:
                # The audit stands without proofs, but a call must not go unseen.
                if may_have_calls(project, one.content):
                    raise
                one.notes.append(f"{one.module.file} gets no proofs: {error}")

        if gaps:
            self.index(sorted({name for one in replayed for name in one.module.imported}))
        # The hammer uses every core itself.
        pool = ThreadPoolExecutor(1 if rules.proves else min(_MAX_REPLAYS, os.cpu_count() or 1))
        try:
            for done, job in enumerate([pool.submit(replay, one) for one in replayed]):
                self.on_progress("proving" if rules.proves else "replaying", done, len(replayed))
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)
        findings = [one.finding for one in audited] + [c for one in files for c in one.calls]
        report = Report(modules=len(modules), theorems=theorems, notes=notes)
        report.findings, report.known = split(_in_order(findings), self.baseline)
        report.proofs = [edit.proof for one in files for edit in one.edits]
        return report, files

    def fix(self, report: Report, files: Sequence[Surveyed], rules: Rules) -> Report:
        self.on_progress("checking the fixed files", 0, 0)
        planned = fixes.plan(self.project, self.home, self.targets, files)
        if rules.diff or not planned:
            return replace(report, diff="".join(fix.diff() for fix in planned))
        self.on_progress("building the fixed files", 0, 0)
        written = fixes.write(self.project, self.targets, planned)
        for edit in (edit for fix in written for edit in fix.edits):
            edit.proof.written = True
        self.targets = build_targets(self.project, self.home, rules.targets)
        after, _ = self.inspect(replace(rules, prove=False, fix=False, approach=None))
        return replace(
            after,
            proofs=report.proofs,
            fixed_files=[fix.surveyed.module.file for fix in written],
            diff="".join(fix.diff() for fix in written),
        )


def _validate(rules: Rules) -> None:
    if any(isinstance(names, str) for names in (rules.targets, rules.allow, rules.forbid)):
        raise DapsError("give `targets`, `allow` and `forbid` as lists of strings")
    check_range(rules.count, 0, MAX_COUNT, "the count")
    check_range(rules.seconds, 1, MAX_SECONDS, "the seconds")
    if rules.approach:
        chosen_model(user_variables(), rules.approach.strategy)
    if rules.write_baseline:
        if rules.changed_since:
            raise DapsError("a baseline is of the whole project: leave out --changed-since")
        check_replaceable(rules.write_baseline)


def check(
    project: Project,
    home: Path,
    rules: Rules,
    index: Callable[[Sequence[str]], object],
    on_progress: Callable[[str, int, int], None],
) -> Report:
    _validate(rules)
    baseline = read_baseline(rules.baseline) if rules.baseline else {}
    since = rules.changed_since
    commit = None if since is None else git.fork_point(project.folder, since)
    on_progress("building", 0, 0)
    targets = build_targets(project, home, rules.targets)
    changes = changes_since(project, targets, commit)
    checking = _Check(project, home, targets, baseline, changes, index, on_progress)
    # Nobody reads the premises of what goes straight into a baseline.
    asked = replace(rules, count=0) if rules.write_baseline else rules
    report, files = checking.inspect(asked)
    if rules.fix or rules.diff:
        report = checking.fix(report, files, asked)
    if since is None and not rules.targets:
        report.resolved = resolved(report.findings + report.known, baseline)
    report.notes += [note for one in files for note in one.notes]
    if not rules.targets and (outside := [*files_outside(project, targets.modules)]):
        more = f" and {len(outside) - _NAMED_FILES} more" * (len(outside) > _NAMED_FILES)
        named = ", ".join(outside[:_NAMED_FILES])
        report.notes.append(f"not checked, since no default target has them: {named}{more}")
    if rules.write_baseline:
        everything = _in_order(report.findings + report.known)
        write_baseline(rules.write_baseline, everything)
        report.findings, report.known, report.resolved = [], everything, 0
    return report
