"""From a matrix file to a Matrix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix import keys
from pytest_retort.matrix.cells import make_cells
from pytest_retort.matrix.design import design_stacks, read_design
from pytest_retort.matrix.entries import Entry, read_entries, with_checklist
from pytest_retort.matrix.judge import read_judge
from pytest_retort.matrix.known import KnownNames
from pytest_retort.matrix.levels import Vocabulary
from pytest_retort.matrix.profiles import read_agents, read_prices
from pytest_retort.matrix.prompt_levels import Prompts
from pytest_retort.matrix.settings import read_sandbox, with_settings
from pytest_retort.matrix.stacks import read_grid
from pytest_retort.matrix.tooling import read_tooling
from pytest_retort.matrix.upstream.translate import Translation, is_workspace, translate
from pytest_retort.matrix.value import Matrix
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import Cell, JudgeSettings

_SECTIONS = {"limits": keys.LIMITS, "factors": keys.FACTORS}


def load_matrix(
    path: Path,
    known: KnownNames,
    *,
    experiment: str | None = None,
    replicates: int | None = None,
    sandbox: str | None = None,
    sources: Mapping[str, Path] | None = None,
    design: Path | None = None,
) -> Matrix:
    """The keyword arguments are the command line's. Anything wrong raises BadInput."""
    path = path.absolute()
    document = read_document(path)
    file = translate(document, design) if is_workspace(document) else Translation(document)
    fields = _top_fields(file.document)
    sections = {key: fields.get(key) or Node(None, Place(path, 1), key) for key in keys.MATRIX}
    name = experiment or (fields["name"].label() if "name" in fields else path.stem)
    matrix = with_settings(Matrix(name=name, path=path), fields)
    vocabulary = Vocabulary(
        known=known,
        agents=read_agents(sections["agents"], known.agents),
        prompts=Prompts(path.parent),
        tooling=read_tooling(sections["tooling"]),
        presets=file.presets,
    )

    entries = read_entries(fields, replicates, sources or {})
    entries = [file.adjust(entry) for entry in entries]
    judge = read_judge(sections["judge"], vocabulary.agents, entries[0].task)
    if judge:
        entries = [with_checklist(entry) for entry in entries]

    grid = read_grid(fields, vocabulary, [entry.task.name for entry in entries])
    table = file.design
    if design and file.document is document:
        table = read_design(design.absolute(), grid.declared())
    if table:
        stacks, stack_notes = design_stacks(table, grid, entries)
        matrix = replace(matrix, design=None)
    else:
        stacks, stack_notes = grid.stacks(entries), list(grid.notes)

    shared = {
        "experiment": name,
        "prices": read_prices(sections["prices"]),
        "sandbox": read_sandbox(sections["sandbox"], known.sandboxes, sandbox),
        "judge": judge,
    }
    cells, cell_notes = make_cells(entries, stacks, grid, vocabulary, shared)
    if not cells:
        raise sections["exclude"].error(
            "This matrix selects nothing: `exclude` removes every cell.", "Exclude less."
        )
    notes = [*file.notes, *stack_notes, *cell_notes, *_profile_notes(cells, vocabulary, judge)]
    notes += [note for entry in entries for note in entry.task.notes]
    files = [path, *file.files, *_files(entries, vocabulary)]
    files += [table.header.file] if table else []
    return replace(
        matrix, cells=tuple(cells), notes=tuple(notes), files=tuple(dict.fromkeys(files))
    )


def _top_fields(document: Node) -> dict[str, Node]:
    for key, node in document.folded().items():
        for section, section_keys in _SECTIONS.items():
            if key in section_keys and key not in keys.MATRIX and not node.anchored:
                raise node.error(f"Unknown key {key!r} here.", f"It belongs under `{section}`.")
    fields = given(document.fields(keys.MATRIX))
    if "tasks" not in fields:
        raise BadInput(
            "This matrix has no tasks.",
            cure="Add `tasks: [rest-api-crud]`, or write a first matrix with `retort init`.",
            place=document.folded().get("tasks", document).place,
        )
    return fields


def _profile_notes(
    cells: Sequence[Cell], vocabulary: Vocabulary, judge: JudgeSettings | None
) -> Iterator[str]:
    """A profile that is overridden or unused is an easy way to pay for the wrong thing."""
    overridden = {
        cell.agent for cell in cells if cell.profile.model and "model" in cell.factors
    } - {cell.agent for cell in cells if cell.factors.get("model") == cell.profile.model}
    if overridden and not vocabulary.presets:
        yield f"The factor `model` replaces the own model of: {', '.join(sorted(overridden))}."
    agents = {cell.agent for cell in cells} | ({judge.profile.name} if judge else set())
    for factor, defined, used in (
        ("agent", vocabulary.agents.places, agents),
        ("tooling", vocabulary.tooling, {cell.tooling for cell in cells}),
    ):
        if unused := [name for name in defined if name not in used]:
            yield f"Defined, but a level of `{factor}` in no cell: {', '.join(unused)}."


def _files(entries: Sequence[Entry], vocabulary: Vocabulary) -> Iterator[Path]:
    for task in (entry.task for entry in entries):
        yield from (task.folder, *task.base_folders)
        if task.repository_folder:
            yield task.repository_folder
    yield from vocabulary.prompts.own.values()
    for tooling in vocabulary.tooling.values():
        yield from (source for source in tooling.files.values() if source.exists())
