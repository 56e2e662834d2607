import pytest

from regesta.editor.draft import Draft, save, saved_text
from regesta.editor.edits import apply_edit
from regesta.editor.preview import preview
from regesta.editor.workspace import workspace_for_files
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import MappingSpec


class EditingSession:
    """Some records and own.toml, worked on in the test's own process."""

    def __init__(self, folder, name, records, mapping=None, below=(), schema="museum", **params):
        self.file = folder / "own.toml"
        (folder / name).write_text(records)
        if mapping is not None:
            self.file.write_text(mapping)
        spec = MappingSpec((*below, "own.toml"), params, str(folder))
        inputs, scratch = [str(folder / name)], folder / "scratch"
        self.workspace = workspace_for_files(inputs, spec, ReadOptions(), schema, scratch)
        self.saved = saved_text(self.workspace)
        self.draft = Draft(self.saved.text)

    def edit(self, *edits):
        for edit in edits:
            self.draft = apply_edit(self.workspace, self.draft, edit)
        return self.draft.text

    def preview(self, text=None, number=1):
        return preview(self.workspace, self.draft if text is None else Draft(text), number)

    def save(self):
        return save(self.workspace, self.draft, self.saved.version)


@pytest.fixture
def editing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: EditingSession(tmp_path, *arguments, **options)
