"""The one table that benchmarks print. A row that has a target ends in whether it was met."""

HEADING = "| What | Measured | Target | |\n|---|--:|--:|---|"
MET, MISSED = "met", "MISSED"


def show(what: str, figure: float, unit: str = "ms", *, most: float | None = None, least: float | None = None) -> None:
    unit = unit if unit[0] in "×%" else f" {unit}"
    target = outcome = ""
    if most is not None:
        target, outcome = f"≤ {most:,}{unit}", MET if figure <= most else MISSED
    elif least is not None:
        target, outcome = f"≥ {least:,}{unit}", MET if figure >= least else MISSED
    decimals = 2 if figure < 2 else 1 if figure < 100 else 0
    print(f"| {what} | {figure:,.{decimals}f}{unit} | {target} | {outcome} |", flush=True)
