"""A check from start to end: build, audit, replay what needs it, and fix."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from daps.asking.limits import MAX_COUNT, MAX_SECONDS, check_range
from daps.asking.questions import listed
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
from daps.check.journal import Journal
from daps.check.rules import Rules
from daps.check.survey import (
    Replay,
    Surveyed,
    has_more_than_gaps,
    may_have_calls,
    replay_of,
    survey,
    take_in,
)
from daps.check.targets import Targets, build_targets, files_outside
from daps.client import Client
from daps.cluster.facts import language_model, served_modules
from daps.cluster.pool import LocalPool, Pool, Work, open_pool
from daps.errors import DapsError
from daps.prove.choice import chosen_model, user_variables

_REPLAYS = min(4, os.process_cpu_count() or 1)
_NAMED_FILES = 5


def _in_order(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.file, f.line, f.column, f.subject, f.declaration))


@dataclass
class _Check:
    client: Client
    targets: Targets
    baseline: Baseline
    changes: Changes

    def _advise(self, gaps: Sequence[Audited], count: int) -> list[str]:
        """Returns a note if it fails. The audit stands without premises."""
        try:
            if gaps and count:
                self.client.index(sorted({one.module.name for one in gaps}))
                self.client.on_progress("selecting premises", 0, 0)
                advise(self.client.project, self.client.home, gaps, count)
        except DapsError as error:
            return [f"no premises could be selected: {error}"]
        return []

    def _survey(
        self, files: Sequence[Surveyed], gaps: Sequence[Audited], rules: Rules, pool: Pool
    ) -> None:
        client, project = self.client, self.client.project
        own = {f.module.file: [g for g in gaps if g.module.name == f.module.name] for f in files}
        replayed = {
            one.module.file: one
            for one in files
            if own[one.module.file] or has_more_than_gaps(project, one.content, rules)
        }
        if not replayed:
            return
        imported = sorted({"Init"}.union(*(one.module.imported for one in replayed.values())))
        if gaps:
            client.index(imported)
        pool.agree(partial(served_modules, roots=imported))
        if rules.approach:
            pool.agree(partial(language_model, strategy=rules.approach.strategy, model=None))

        def do_without(replay: Replay, error: DapsError) -> None:
            # The audit stands without proofs, but a call must not go unseen.
            if may_have_calls(project, replayed[replay.file].content):
                raise error
            replayed[replay.file].notes.append(f"{replay.file} gets no proofs: {error}")

        # The hammer uses every core itself.
        work = Work(survey, recover=do_without, threads=1 if rules.proves else _REPLAYS)
        replays = [replay_of(project, one, own[file], rules) for file, one in replayed.items()]
        stage = "proving" if rules.proves else "replaying"
        client.on_progress(stage, 0, len(replays))
        for done, (replay, answer) in enumerate(pool.map(work, replays), 1):
            if answer:
                take_in(client, replayed[replay.file], own[replay.file], rules, answer)
            client.on_progress(stage, done, len(replays))

    def inspect(self, rules: Rules, pool: Pool) -> tuple[Report, list[Surveyed]]:
        project, modules = self.client.project, self.targets.modules
        self.client.on_progress("auditing", 0, 0)
        audited, theorems = audit(project, self.client.home, modules, rules, self.changes)
        audited = [one for one in audited if one.is_affected]
        new = {*map(id, split(_in_order([one.finding for one in audited]), self.baseline)[0])}
        direct = [one for one in audited if one.finding.sorries]
        notes = self._advise([one for one in direct if id(one.finding) in new], rules.count)
        gaps = direct if rules.proves else []
        files = [
            Surveyed(m, m.source.read_bytes()) for m in modules if m.name in self.changes.modules
        ]
        self._survey(files, gaps, rules, pool)
        findings = [one.finding for one in audited] + [c for one in files for c in one.calls]
        report = Report(modules=len(modules), theorems=theorems, notes=notes)
        report.findings, report.known = split(_in_order(findings), self.baseline)
        report.proofs = [edit.proof for one in files for edit in one.edits]
        return report, files

    def fix(self, report: Report, files: Sequence[Surveyed], rules: Rules) -> Report:
        self.client.on_progress("checking the fixed files", 0, 0)
        planned = fixes.plan(self.client.project, self.client.home, self.targets, files)
        if rules.diff or not planned:
            return replace(report, diff="".join(fix.diff() for fix in planned))
        self.client.on_progress("building the fixed files", 0, 0)
        written = fixes.write(self.client.project, self.targets, planned)
        for edit in (edit for fix in written for edit in fix.edits):
            edit.proof.written = True
        self.targets = build_targets(self.client.project, self.client.home, rules.targets)
        # The nodes have the modules as they were before.
        audit_only = replace(rules, prove=False, fix=False, approach=None)
        after, _ = self.inspect(audit_only, LocalPool(self.client))
        return replace(
            after,
            proofs=report.proofs,
            fixed_files=[fix.surveyed.module.file for fix in written],
            diff="".join(fix.diff() for fix in written),
        )


def _validate(rules: Rules) -> None:
    for names in (rules.targets, rules.allow, rules.forbid):
        listed(names)
    check_range(rules.count, 0, MAX_COUNT, "the count")
    check_range(rules.seconds, 1, MAX_SECONDS, "the seconds")
    if rules.approach:
        chosen_model(user_variables(), rules.approach.strategy)
    if rules.write_baseline:
        if rules.changed_since:
            raise DapsError("a baseline is of the whole project: leave out --changed-since")
        check_replaceable(rules.write_baseline)


def check(client: Client, rules: Rules) -> Report:
    project = client.project
    _validate(rules)
    baseline = read_baseline(rules.baseline) if rules.baseline else {}
    since = rules.changed_since
    commit = None if since is None else git.fork_point(project.folder, since)
    # Nobody reads the premises of what goes straight into a baseline.
    asked = replace(rules, count=0) if rules.write_baseline else rules
    with open_pool(client) as pool:
        client.on_progress("building", 0, 0)
        recovered = Journal(project).recover() if rules.fix and not rules.diff else []
        targets = build_targets(project, client.home, rules.targets)
        Journal(project).note_built(targets)
        checking = _Check(client, targets, baseline, changes_since(project, targets, commit))
        report, files = checking.inspect(asked, pool)
    if rules.fix or rules.diff:
        report = checking.fix(report, files, asked)
    if since is None and not rules.targets:
        report.resolved = resolved(report.findings + report.known, baseline)
    report.notes += recovered + [note for one in files for note in one.notes]
    if not rules.targets and (outside := [*files_outside(project, targets.modules)]):
        more = f" and {len(outside) - _NAMED_FILES} more" * (len(outside) > _NAMED_FILES)
        named = ", ".join(outside[:_NAMED_FILES])
        report.notes.append(f"not checked, since no default target has them: {named}{more}")
    if rules.write_baseline:
        everything = _in_order(report.findings + report.known)
        write_baseline(rules.write_baseline, everything)
        report.findings, report.known, report.resolved = [], everything, 0
    return report
