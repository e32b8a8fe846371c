"""The questions and the altered files, worked out once for each set of files."""

import hashlib
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from .oracle import Oracle, Question
from .sources import FILES

QUESTIONS = "questions.json"


def copy_files(source, target):
    for name in FILES:
        shutil.copyfile(source / name, target / name)


def prepare(given, altered, cache):
    """Fill the folder `altered`, and return the questions by set of files and by topic."""
    entry = cache / f"brazil-{_digest(given)}"
    try:
        questions = json.loads((entry / QUESTIONS).read_bytes())
        copy_files(entry, altered)
    except (OSError, ValueError):
        questions = _work_out(given, altered)
        with suppress(OSError):  # another cell was quicker, or the cache is read-only
            _keep(questions, altered, entry)
    return {
        files: {topic: [Question(**each) for each in asked] for topic, asked in topics.items()}
        for files, topics in questions.items()
    }


def _digest(given):
    """Of the files and of this package, so that a change to either starts afresh."""
    digest = hashlib.sha256()
    for path in [*(given / name for name in FILES), *sorted(Path(__file__).parent.glob("*.py"))]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]


def _work_out(given, altered):
    # Imported here, since nearly every run finds the cache filled.
    from .altered import write_altered
    from .questions import for_altered_files, for_given_files

    write_altered(given, altered)
    sets = {"given": for_given_files(Oracle(given)), "altered": for_altered_files(Oracle(altered))}
    for topics in sets.values():
        for topic, asked in topics.items():
            if not asked:
                raise ValueError(f"they allow no question about {topic}")
    return {
        files: {topic: [vars(each) for each in asked] for topic, asked in topics.items()}
        for files, topics in sets.items()
    }


def _keep(questions, altered, entry):
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as temporary:
        draft = Path(temporary) / "draft"
        draft.mkdir()
        copy_files(altered, draft)
        (draft / QUESTIONS).write_text(json.dumps(questions))
        shutil.rmtree(entry, ignore_errors=True)
        draft.rename(entry)
