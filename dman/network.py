"""The advice in the error for a failed download."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def format_connection_hint(url: str) -> str:
    """Return a sentence that names the proxy for `url`, without its credentials, or the network."""
    target, proxies = urlsplit(url), getproxies()
    scheme = target.scheme if target.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(target.netloc):
        return "Check the network."
    address = proxies[scheme].rpartition("@")[2].rpartition("//")[2].rstrip("/")
    return (
        f"The request used the proxy {address}: check that it is running and accepts your "
        f"credentials, or correct {scheme.upper()}_PROXY."
    )
