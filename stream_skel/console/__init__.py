"""The operator's web pages. They read and act only through the commands of the command line.

A request passes `guard` and `login`, and `app` routes it. A page in `views` sends its queries
through the `gateway` to one of the `targets`. `rendering` fills the page's template, for the
browser or for the `saved` copy that `stream-skel report` writes.
"""
