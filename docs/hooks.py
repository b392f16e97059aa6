"""What mkdocs does beyond Markdown: it turns the tutorials into pages, and fills in the reference."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import jupytext
from mkdocs.structure.files import File

import photelm
from photelm import optics

_DOCSTRING_ONLY = ("members: false", "inherited_members: false", "merge_init_into_class: false")


def on_files(files, config):
    """Add a page for each tutorial, beside the script itself."""
    for script in Path(config.docs_dir).glob("tutorials/*.py"):
        blocks = []
        for cell in jupytext.read(script).cells:
            blocks.append(f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source)
        text = _linked_to_pages("\n\n".join(blocks))
        text += f'\n\nDownload <a href="{script.name}">{script.name}</a> to run this tutorial yourself.'
        files.append(File.generated(config, f"tutorials/{script.stem}.md", content=text))
    return files


def on_page_markdown(markdown, **_):
    """Replace each mark <!-- reference: WHAT --> with the entries that mkdocstrings makes from the docstrings."""
    markdown = re.sub(r"<!-- reference: (\S+) -->", lambda mark: "\n\n".join(_entries(mark[1])), markdown)
    return _linked_to_pages(markdown)


def _linked_to_pages(markdown):
    """In the repository a link leads to a tutorial's script, and in the built manual to its page."""
    return re.sub(r"(\]\([\w/]+)\.py\)", r"\1.md)", markdown)


def _entries(what):
    if what == "functions":
        return [_entry(item) for item in _public(photelm) if inspect.isfunction(item)]
    if what == "classes":
        return [_entry(item) for item in _public(photelm) if inspect.isclass(item)]
    if what == "results":
        kinds = [inspect.signature(item).return_annotation for item in _public(photelm) if inspect.isfunction(item)]
        kinds = [getattr(kind, "__args__", [kind])[0] for kind in kinds]  # `check` may also return None
        results = [kind for kind in kinds if inspect.isclass(kind) and issubclass(kind, photelm.Result)]
        return [_entry(kind, *_DOCSTRING_ONLY) for kind in dict.fromkeys(results)]
    if what == "parts":
        parts = optics.Laser, optics.SLM, optics.Embedding, optics.Camera, optics.Drift, optics.Tolerances
        return [_fields(part) for part in parts]
    if what == "elements":
        return [_fields(item) for item in _public(optics) if _is_element(item)]
    items = _public(import_module(what))
    return [_entry(item, "heading_level: 3") for item in items if item.__module__.startswith(what)]


def _public(module):
    names = getattr(module, "__all__", dir(module))
    items = [getattr(module, name) for name in names if not name.startswith("_")]
    return [item for item in items if inspect.isclass(item) or inspect.isfunction(item)]


def _is_element(item):
    return inspect.isclass(item) and issubclass(item, optics.Element) and item is not optics.Element


def _entry(item, *options):
    lines = [f"::: {item.__module__}.{item.__qualname__}"]
    if options:
        lines += ["    options:", *(f"      {option}" for option in options)]
    return "\n".join(lines)


def _fields(part):
    """A part of a rig, as a table of the fields that a rig file gives it."""
    lines = [_entry(part, *_DOCSTRING_ONLY), ""]
    lines += ["| Field | Default | Meaning |", "| --- | --- | --- |"]
    for name, field in part.model_fields.items():
        default = "required" if field.is_required() else f"`{field.get_default(call_default_factory=True)!r}`"
        meaning = field.description or optics.Element.model_fields[name].description
        lines.append(f"| `{name}` | {default} | {' '.join(meaning.split())} |")
    return "\n".join(lines)
