"""Read scores from JUnit XML, as pytest's `--junitxml` and most other test runners write it."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from auditor.check.scores.row import BadScoresError, ScoreRow, Sheet

_Name = tuple[str, str]  # the test's class or module, and its own name
# Some runners, such as CTest and GoogleTest, give an outcome only as an attribute.
_STATUSES = dict.fromkeys(("fail", "failed"), False) | dict.fromkeys(("disabled", "notrun", "skipped"))


def from_xml(text: str) -> Sheet:
    """Read a JUnit report, scoring each test 1 if it passed and 0 if not. A skipped test has no row."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise BadScoresError(f"not valid XML ({error}). Write the file again.") from error
    if root.find(".//{*}testcase") is None:
        raise BadScoresError("this XML holds no `testcase`. Give a JUnit report of tests that ran.")
    tests = list(_tests(root))
    classes = defaultdict(set)
    for _, (classname, name), _ in tests:
        classes[name].add(classname)
    rows = []
    for number, (classname, name), passed in tests:
        # A bare name could give a test's result to a test of the same name in another class.
        names = [f"{classname}.{name}", f"{classname} {name}"] if classname else []
        names += [name] if len(classes[name]) == 1 or not classname else []
        if passed is not None:
            rows.append(ScoreRow(f"test {number}", float(passed), passed, names=tuple(names)))
    return Sheet(rows)


def dotted(node_id: str) -> str:
    """Convert a pytest node id to its JUnit name: `evals/test_a.py::test_b` is `evals.test_a.test_b`."""
    address, bracket, parameters = node_id.partition("[")
    path, *names = address.split("::")
    return ".".join([path.replace("/", ".").removesuffix(".py"), *names]) + bracket + parameters


def _tests(root: Element) -> Iterator[tuple[int, _Name, bool | None]]:
    """Yield each test's position from 1, its name, and whether it passed (`None` if it was skipped)."""
    numbers = {test: number for number, test in enumerate(root.iterfind(".//{*}testcase"), 1)}
    for suite in root.iter():
        tests = suite.findall("{*}testcase")
        if suite.get("name") == "pytest":
            # pytest lists a test twice if its teardown fails too, and lists a failed try that is rerun as
            # if it had passed. The last entry has the result.
            tests = list({_name(test): test for test in tests}.values())
        yield from ((numbers[test], _name(test), _passed(test)) for test in tests)


def _name(test: Element) -> _Name:
    return test.get("classname", "").strip(), test.get("name", "").strip()


def _passed(test: Element) -> bool | None:
    if test.find("{*}failure") is not None or test.find("{*}error") is not None:
        return False
    if (skipped := test.find("{*}skipped")) is not None:
        return False if skipped.get("type") == "pytest.xfail" else None  # an expected failure still failed
    return _STATUSES.get(test.get("status", "").lower(), True)
