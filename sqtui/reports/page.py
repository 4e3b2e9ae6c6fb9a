"""The report's page. It has no script and fetches nothing, and every value in it is escaped."""

from calendar import month_abbr
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from jinja2 import Environment, PackageLoader, StrictUndefined

from sqengine.wire.replies import ZERO, EquityPoint
from sqengine.wire.research import Report, Sweep, described, spelt
from sqfeeds.times import iso
from sqtui import results, wording
from sqtui.reports.charts import Chart, chart
from sqtui.reports.tables import drawdowns_pct, months

_MOST_TRADES, _MOST_TRIALS = 1_000, 20


def render_page(report: Report, sweep: Sweep | None, file_hashes: Sequence[str]) -> str:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "money": wording.money,
        "percent": wording.percent,
        "price": wording.price,
        "quantity": wording.quantity,
        "printable": wording.printable,
        "described": described,
        "spelt": spelt,
        "minute": lambda time_ms: iso(time_ms)[:16].replace("T", " "),
    }
    by_month, walk = months(report), sweep and sweep.walk_forward
    falls = [-fall for fall in drawdowns_pct(report, [point.equity for point in report.equity])]
    return pages.get_template("page.html").render(
        report=report,
        sweep=sweep,
        file_hashes=file_hashes,
        results=results,
        wording=wording,
        equity=_against_holding(report.equity),
        drawdown=chart([point.time_ms for point in report.equity], [falls, [0.0] * len(falls)], 6, "{}%".format)
        if any(falls)
        else None,
        month_names=month_abbr[1:],
        years={
            year: {each.month: each.return_pct for each in own} for year, own in groupby(by_month, attrgetter("year"))
        },
        furthest=max((abs(each.return_pct or 0) for each in by_month), default=0) or 1,
        trades=report.trades[-_MOST_TRADES:],
        heat=sweep and results.HeatMap(sweep),
        ranked=sweep and results.ranked_table(sweep, _MOST_TRIALS),
        walked=walk and _against_holding(walk.equity),
    )


def _against_holding(points: Sequence[EquityPoint]) -> Chart | None:
    curves = [[point.equity for point in points], [point.buy_and_hold or ZERO for point in points]]
    return chart([point.time_ms for point in points], curves, 12) if points[1:] else None
