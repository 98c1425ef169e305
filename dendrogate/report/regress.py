"""The report of a regression."""

from dendrogate.report.html import Page
from dendrogate.sim.regression.results import Regression

_MOST_SHOWN = 50


def regression_page(regression: Regression) -> Page:
    page = Page("Regression", regression.summary.partition("\n")[0])
    designs = [(*pair, f"{count:,}") for pair, count in sorted(regression.designs.items())]
    page.section("Cases", passed=regression.passed).text(
        "Each case compares the Verilog's spikes and state with the integer model in every tick."
    ).table([("Design", "Simulator", "Cases"), *designs])
    for failure in regression.failures[:_MOST_SHOWN]:
        case = failure.case
        section = page.section(f"{case.name}: {case.design}, {case.simulator}", passed=False)
        section.code(failure.outcome.message)
        section.text(("Shrunk to: " if failure.shrunk else "Not shrunk: ") + failure.size)
        if failure.repeat:
            section.code(failure.repeat)
    if regression.skipped:
        rows = [(case.name, case.design, outcome.message) for case, outcome in regression.skipped]
        page.section("Skipped").table([("Network", "Design", "Reason"), *rows[:_MOST_SHOWN]])
    rows = [
        (name, f"{cases['unrolled']:,}", f"{cases['core']:,}")
        for name, cases in regression.features.items()
    ]
    page.section("Features").table([("Feature", "Unrolled cases", "Core cases"), *rows])
    return page
