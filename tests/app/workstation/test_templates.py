"""Keeping and editing a strategy."""

import json

import pytest

from tests.app.screen import workstation

pytestmark = pytest.mark.anyio


async def test_a_version_is_saved_exported_copied_and_deleted(pushed, tmp_path):
    file = tmp_path / "mine.json"
    async with workstation(pushed.client, size=(200, 50)) as screen:
        await screen.shows("EMA(20)", "2 to 49")
        await screen.press("4")
        await screen.fill_in("Slow", "80")
        await screen.shows("2 to 79")
        await screen.opens("ctrl+y", "Copied")
        assert "--set slow=80" in screen.app.clipboard
        for outcome in ("Wrote", "exists already"):
            await screen.opens("f4", "Export the JSON")
            await screen.fill_in("File", str(file))
            await screen.opens("enter", outcome)
        await screen.press("escape")
        await screen.opens("f3", "Save as a template")
        await screen.fill_in("Name", "Slow [/x]")
        await screen.opens("enter", "Saved as slow-x")
        await screen.shows("Slow [/x]", pane="templates")
        assert pushed.client.render_template("slow-x", {}).strategy["rules"] == json.loads(file.read_text())["rules"]
        await screen.opens("f8", "Delete Slow [/x]?")
        await screen.opens("y", "EMA(50)")
    assert not any(template.saved for template in pushed.client.templates())


async def test_the_json_is_edited_with_findings_at_their_lines(pushed):
    async with workstation(pushed.client) as screen:
        await screen.shows("EMA(20)")
        await screen.press("4")
        await screen.opens("f2", "✓ It can run")
        await screen.press("down", "end")
        await screen.type('"tik": 1')
        await screen.shows("Line 3: Not valid JSON")
        await screen.type(",")
        await screen.shows("Line 2:", "tick")
        await screen.press(*["left"] * 6)
        await screen.type("c")
        await screen.shows("✓ It can run")
        await screen.opens("ctrl+s", "1 book")
    assert pushed.client.runs().runs[0].tick == 1


async def test_a_ladder_is_fitted_to_its_symbols_prices(pushed):
    async with workstation(pushed.client) as screen:
        await screen.shows("EMA(20)")
        await screen.press("4", "enter")
        await screen.type("ladder")
        await screen.opens("enter", "^g fits the ladder")
        await screen.opens("ctrl+g", "will flatter it")
        await screen.opens("ctrl+t", "closed trade")
        assert "No trade closed" not in screen.text()


async def test_a_sweep_is_asked_for_cancelled_run_again_and_one_of_its_trials_taken_up(pushed, monkeypatch):
    monkeypatch.setenv("SQTUI_KERNEL", "python")
    async with workstation(pushed.client, size=(150, 40)) as screen:
        await screen.shows("EMA(20)")
        await screen.press("4")
        await screen.fill_in("Days", "10")
        await screen.opens("f5", "56 backtests")
        await screen.shows("10:40:5", "30:100:10")
        for values, outcome in (("9:3", "must run upwards"), ("2:1000", "7,992 backtests")):
            await screen.fill_in("  Values", values)
            await screen.shows(outcome)
        await screen.opens("enter", "of 7,992 backtests")
        await screen.opens("escape", "Sweep cancelled")
        await screen.opens("f5", "2:1000")
        await screen.fill_in("  Values", "4,6")
        await screen.opens("enter", "beats luck")
        await screen.press(*["up", "down"], *["left"] * 8, "right")
        await screen.shows("fast=6, slow=40", "The best trial")
        strategy = pushed.client.render_template("ema_cross", {"params": {"fast": 6, "slow": 40}}).strategy
        sharpe = pushed.client.backtest({"strategy": strategy, "days": 10, "data_source": "synthetic"}).metrics.sharpe
        assert (
            next(line for line in screen.text().splitlines() if "│ 6 " in line).split("│ 6 ")[1].split()[1]
            == f"{sharpe:.1f}"
        )
        await screen.opens("enter", "Fast 6, Slow 40")
        await screen.press("escape")
        await screen.opens("f", "EMA(6) crosses above EMA(40)")
