"""Applying an edit to a draft."""

from regesta.editor import edits
from regesta.editor.draft import Draft
from regesta.editor.entries import AddEntry
from regesta.editor.examples import KeepExample, RenewExamples
from regesta.editor.loading import drafted
from regesta.editor.sheet import Sheet
from regesta.editor.subject import Subject

AnyEdit = (
    edits.Point
    | edits.SetPiece
    | edits.MoveStep
    | edits.AddStep
    | edits.AddCondition
    | edits.AddSkip
    | edits.SetFlag
    | edits.Remove
    | edits.Revert
    | AddEntry
    | KeepExample
    | RenewExamples
)


def edited(subject: Subject, draft: Draft, edit: AnyEdit) -> Draft:
    with drafted(subject, draft) as layers:
        sheet = Sheet(subject, draft, layers)
        edit.apply(sheet)
    with drafted(subject, sheet.draft):  # or the rules could no longer be shown, to be mended
        return sheet.draft
