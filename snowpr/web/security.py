"""Keeps others out of the review app, which serves private code to a browser with other
sites open.
"""

from secrets import compare_digest

from flask import Flask, Response, request

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    # `no-referrer` would also blank the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def protect(app: Flask, token: str, hosts: frozenset[str]) -> None:
    """Refuses any request with the wrong host, token or origin, and adds strict headers.

    The token is in the path, since a cookie would also be sent to every other port of this host.
    """

    @app.before_request
    def refuse() -> Response | None:
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        # Any port is accepted, since a tunnel may change it.
        name = host.partition("]")[0][1:] if host.startswith("[") else host.partition(":")[0]
        if name not in hosts:
            return _refusal("This is not the host that `snowpr review` was started for.")
        if not compare_digest(request.path.split("/")[1].encode(errors="replace"), token.encode()):
            return _refusal(
                "Open the whole address that `snowpr review` printed. It changes at each start."
            )
        needs_origin = origin is not None or request.method not in ("GET", "HEAD")
        if needs_origin and origin not in (f"http://{host}", f"https://{host}"):
            return _refusal("This request does not come from the review app's own pages.")
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        is_static = request.endpoint == "static" and response.status_code < 400
        response.headers["Cache-Control"] = "private, max-age=86400" if is_static else "no-store"
        return response


def _refusal(reason: str) -> Response:
    return Response(reason, 403, mimetype="text/plain")
