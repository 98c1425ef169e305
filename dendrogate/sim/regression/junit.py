"""A regression's results as JUnit XML."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from dendrogate.sim.regression.case import Case, Outcome

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(
    path: Path, results: Sequence[tuple[Case, Outcome]], notes: Mapping[Case, str]
) -> None:
    """One test case for each result; ``notes`` are added to the text of those that did not pass."""
    counts = Counter(outcome.status for _, outcome in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(counts["failed"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(outcome.seconds for _, outcome in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="dendrogate regress")
    for case, outcome in results:
        names = {"classname": f"{case.design}.{case.simulator}", "name": case.name}
        test = ElementTree.SubElement(suite, "testcase", names, time=f"{outcome.seconds:.3f}")
        if outcome.status != "passed":
            summary = outcome.message.partition("\n")[0]
            detail = ElementTree.SubElement(test, _TAGS[outcome.status], message=summary)
            detail.text = f"{outcome.message}\n{notes.get(case, '')}".strip()
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode", xml_declaration=True)
    path.write_text(_NOT_XML.sub("?", text) + "\n", encoding="utf-8")
