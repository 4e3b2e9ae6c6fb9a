import subprocess
import sys

import pytest

from sqfeeds.errors import Invalid
from sqfeeds.vendors import VENDORS, Credentials


def test_credentials_are_trimmed_and_never_shown():
    credentials = Credentials(" PKABCDEFGHIJ7Q\n", "\ttop-secret ")
    assert credentials == Credentials("PKABCDEFGHIJ7Q", "top-secret")
    assert f"{credentials} {credentials!r} {credentials.hint}" == "Credentials(…) Credentials(…) PK…7Q"
    assert credentials.quote("bad PKABCDEFGHIJ7Q\nand top-secret!") == "bad … and …!"
    assert (Credentials("short", " ").hint, Credentials("short", " ").secret) == ("…", None)


@pytest.mark.parametrize(
    ("key", "secret", "expected"),
    [
        ("", "s", "key is missing"),
        ("k", None, "secret is missing"),
        ("k\nk", "s", "key holds"),
        ("k", "s…", "secret holds"),
    ],
)
def test_a_key_that_cannot_be_right_is_refused_unsent(alpaca, clock, heard, key, secret, expected):
    vendor = VENDORS["alpaca"]
    for use in (vendor.prove, lambda credentials: vendor.open(credentials, clock, heard)):
        with pytest.raises(Invalid, match=expected) as refusal:
            use(Credentials(key, secret))
        assert refusal.value.code == "bad_vendor_key"
    assert not alpaca.requests


def test_the_catalogue_loads_nothing_heavy():
    heavy = "{'pandas', 'alpaca', 'numpy', 'websockets', 'pydantic'}"
    check = f"import sys, sqfeeds.vendors; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
