"""The SQLite file in which a design search keeps its trials."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError, missing_extra
from photelm.rig import Rig

_STUDY = "design"


@contextmanager
def open_study(journal: Path | None, identity: str, overwrite: bool = False) -> Iterator[Any]:
    """Yields the Optuna study in `journal`, which is begun if there is none.

    Args:
        journal: The file; None keeps the study in memory.
        overwrite: Whether a search of other data, rigs or limits is dropped, instead of refused.
    """
    try:
        import optuna
    except ImportError:
        raise missing_extra("the search", "design") from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if journal is None:
        yield optuna.create_study(study_name=_STUDY)
        return
    journal.parent.mkdir(parents=True, exist_ok=True)
    # The path is handed to SQLite itself, since in an address its ?, # or % would mean something.
    connection = {"creator": lambda: sqlite3.connect(journal, check_same_thread=False)}
    try:
        _check_database(journal)
        storage = optuna.storages.RDBStorage("sqlite:///search", engine_kwargs=connection)
        study = optuna.create_study(storage=storage, study_name=_STUDY, load_if_exists=True)
        known = _comparable(study.user_attrs.get("identity", identity))
        study.get_trials(deepcopy=False)
    except Exception as cause:  # SQLite, SQLAlchemy, Optuna and JSON each fail in their own ways
        raise PhotelmError(
            f"{journal} is damaged, or holds no search of photelm's ({str(cause).partition(chr(10))[0]}). "
            "Move it away to begin the search again, or choose another --out."
        ) from None
    try:
        if known != _comparable(identity):
            if not overwrite:
                raise PhotelmError(
                    f"{journal} holds a search with other data or limits. Choose another --out, or pass --overwrite."
                )
            optuna.delete_study(storage=storage, study_name=_STUDY)
            study = optuna.create_study(storage=storage, study_name=_STUDY)
        study.set_user_attr("identity", identity)
        yield study
    finally:
        storage.remove_session()
        storage.engine.dispose()


def _check_database(journal: Path) -> None:
    """Optuna would add its tables to any database, and would meet some damage only late in the search."""
    if not journal.exists():
        return
    with closing(sqlite3.connect(journal)) as database:
        (verdict,) = database.execute("PRAGMA integrity_check").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)
        if database.execute("SELECT name FROM sqlite_master").fetchone() is None:
            return
        if database.execute("SELECT 1 FROM studies WHERE study_name != ?", [_STUDY]).fetchone():
            raise sqlite3.DatabaseError("it has other studies")


def _comparable(identity: str) -> str:
    """With each rig in today's fields, so that a field which a later release adds does not end a search."""

    def read(table: dict[str, Any]) -> Any:
        if not {"laser", "elements"} <= table.keys():
            return table
        arrays = table.pop("arrays", None)  # a name made from their content; the file need not exist
        return [Rig.from_dict(table).to_dict(), arrays]

    return json.dumps(json.loads(identity, object_hook=read))
