import pytest

from replay_server.requests.sites import is_same_site


@pytest.mark.parametrize(
    ("url", "site", "same"),
    [
        ("https://api.shop.co.uk", "https://www.shop.co.uk/a", True),
        ("https://bank.co.uk", "https://www.shop.co.uk/", False),
        ("https://workshop.test", "https://shop.test/", False),
        ("https://one.github.io", "https://other.github.io/", False),
        ("http://api.localhost:1", "http://localhost:2/", True),
        ("http://127.0.0.1:1", "http://127.0.0.1:2/", True),
        ("http://127.1.0.1", "http://127.0.0.1/", False),
        ("http://[::1]:1", "http://[::1]:2/", True),
    ],
)
def test_a_site_is_a_registrable_domain_or_an_address(url, site, same):
    assert is_same_site(url, site) == same
