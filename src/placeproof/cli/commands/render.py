from placeproof.cli import shared


def command(
    arguments: shared.More = None, files: shared.Files = None, as_json: shared.AsJson = False
) -> None:
    """Show the pods as the platform would submit them.

    Each toleration, selector and affinity term is listed with its origin. No cluster is started.
    """
    from placeproof.report import rendered

    pods = shared.inputs(arguments, files, None, None, placed=False).pods
    if as_json:
        shared.show_json(rendered.as_json(pods))
    else:
        shared.show(rendered.as_text(pods))
