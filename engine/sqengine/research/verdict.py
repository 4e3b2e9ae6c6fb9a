"""Whether a sweep's winner is more than luck, in plain words."""

import math
from collections.abc import Sequence

from sqengine.analysis.deflation import deflate
from sqengine.analysis.metrics import sharpe
from sqengine.phrases import counted
from sqengine.research.walk_forward import returns_of
from sqengine.wire.research import Report, Tried, Verdict, WalkForward

CONFIDENCE = 0.95


def judge(best: Report, trials: Sequence[Tried], walk: WalkForward | None, days_a_year: int) -> Verdict:
    own, yearly = best.metrics.sharpe, math.sqrt(days_a_year)
    if own is None:
        cause = "ran for less than two days" if best.metrics.exposure_pct else "never traded"
        return Verdict(finding="unproven", words=f"Unproven. The best trial {cause}, so there is nothing to judge.")
    sharpes = [each.metrics.sharpe / yearly for each in trials if each.metrics.sharpe is not None]
    probability, lucky = deflate(returns_of(best), sharpes, len(trials))
    against_luck = (
        f"The best of {counted(len(trials), 'trial')} has a Sharpe ratio of {own:z.2f}, where luck alone would give "
        f"the best about {lucky * yearly:.2f}. The chance that it beats luck is {_chance(probability)}"
    )
    doubt = _doubt(best, walk)
    if probability < CONFIDENCE:
        finding = "luck"
        opening = "Luck." if (best.metrics.return_pct or 0) > 0 else "Luck, at most: even the best made no money."
        sentences = [opening, f"{against_luck}, and {CONFIDENCE:.0%} is the bar."]
    elif doubt:
        finding, sentences = "unproven", ["Unproven.", f"{against_luck}.", doubt]
    else:
        finding, sentences = "edge", ["More than luck.", f"{against_luck}."]
    if best.metrics.halted:
        sentences.append(f"A guard halted it after {counted(best.metrics.days, 'day')}, and its figures end there.")
    holding = sharpe(returns_of(best, "buy_and_hold"), days_a_year)
    if holding is not None and holding >= own > 0:
        sentences.append(f"Simply holding did as well on the same days, with a Sharpe ratio of {holding:.2f}.")
    if walk:
        sentences.append(
            f"Choosing on the past alone made {walk.return_pct:+z,.1f}% on bars that it had not seen, "
            f"against {walk.buy_and_hold_pct:+z,.1f}% for holding."
        )
    return Verdict(finding=finding, words=" ".join(sentences), deflated_sharpe=probability, lucky_sharpe=lucky * yearly)


def _doubt(best: Report, walk: WalkForward | None) -> str | None:
    metrics = best.metrics
    if metrics.halt:
        return "But it did not last."
    if metrics.confidence == "insufficient_history":
        return f"But {counted(metrics.trades, 'trade')} in {counted(metrics.days, 'day')} are too few to go by."
    return "But it did not hold up out of sample." if walk and walk.return_pct <= 0 else None


def _chance(probability: float) -> str:
    # Rounded down, so that one which misses the bar never reads as the bar.
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{int(100 * probability)}%"
