"""The `templates` command. It needs no running sandbox."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqfeeds.errors import Invalid
from sqtui.cli.output import AsJson, already_there, aside, columns, report, report_validation
from sqtui.cli.strategy_source import (
    Capital,
    Knobs,
    Symbol,
    library_holding,
    load_document,
    own_library,
    render_request,
)

if TYPE_CHECKING:
    from sqengine.wire.replies import Knob, TemplateInfo


def templates(
    template: Annotated[
        str | None, typer.Argument(metavar="[TEMPLATE]", help="A template's id or, to save it as one, a JSON file.")
    ] = None,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the strategy here; - prints it.")] = None,
    save: Annotated[str | None, typer.Option(metavar="ID", help="Keep it, as filled in, as your own template.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let --save or --out replace what is there.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete this template of your own.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the templates, or fill one in and show its knobs and English."""
    if sum(map(bool, (out, save, delete))) > 1 or (delete and (symbol or capital or knobs)):
        raise typer.BadParameter("use --out, --save and --delete one at a time, and --delete alone.")
    if template is None:
        if symbol or capital or knobs or out or save or delete:
            raise typer.BadParameter("name one to use those options on.", param_hint="TEMPLATE")
        _list(as_json)
    elif delete:
        own_library().delete(template)
        _list(as_json) if as_json else aside(f"Deleted {template}.")
    elif save:
        _save(save, template, symbol, capital, knobs, replace, as_json)
    else:
        library = own_library()
        rendered = library.render(template, render_request(symbol, capital, knobs))
        if out and rendered.runnable:
            _write(rendered.strategy, out, replace)
        if out != Path("-") or not rendered.runnable:
            shown = rendered.strategy is not None and not out
            info = library.describe(template, render_request(symbol, capital, knobs)) if shown else None
            report_validation(rendered, as_json, _heading(info) if info else "")


def _list(as_json: bool) -> None:
    from sqengine.wire.replies import Templates

    listed = own_library().describe_all()
    table = columns((each.id, f"Yours. {each.summary}" if each.saved else each.summary) for each in listed)
    advice = "See one's knobs with `sqtui templates ID`, and try it with `sqtui backtest ID --set KNOB=VALUE`."
    report(Templates(templates=listed), as_json, f"{table}\n\n{advice}")


def _save(
    new_id: str,
    name: str,
    symbol: str | None,
    capital: str | None,
    knobs: list[str] | None,
    replace: bool,
    as_json: bool,
) -> None:
    from sqengine.strategy.findings import checked
    from sqengine.wire.requests import Preset

    library = own_library()
    if library_holding(name):
        basis = {"template": name, **dict(render_request(symbol, capital, knobs))}
    else:
        basis = {"strategy": load_document(name, symbol, capital, knobs)}
    saved = library.save(new_id, checked(Preset, basis), replace=replace)
    report(saved, as_json, f"Saved {new_id}. It can now stand wherever a strategy is named.")


def _write(strategy: dict[str, Any] | None, path: Path, replace: bool) -> None:
    text = json.dumps(strategy, indent=2)
    if path == Path("-"):
        print(text)
        return
    try:
        with path.open("w" if replace else "x", encoding="utf-8") as file:
            print(text, file=file)
    except FileExistsError:
        raise already_there(path) from None
    except OSError as error:
        raise Invalid(f"{path} could not be written: {error.strerror}. Check the path.", "bad_file") from None
    aside(f"Wrote {path}.")


def _heading(info: "TemplateInfo") -> str:
    rows = [(knob.name, knob.default_text, _allowed(knob), knob.help) for knob in info.knobs]
    table = columns([("KNOB", "VALUE", "ALLOWED", ""), *rows]) if rows else ""
    return f"{info.name}. {info.summary}\n\n{table}".strip()


def _allowed(knob: "Knob") -> str:
    return " ".join(knob.choices) or knob.span
