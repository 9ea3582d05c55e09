from placeproof.cli import shared


def command(
    arguments: shared.More = None,
    files: shared.Files = None,
    as_json: shared.AsJson = False,
    fetch: shared.Fetch = False,
) -> None:
    """Show the pods as the platform would submit them.

    Each toleration, selector and affinity term is listed with its origin. No cluster is started.
    """
    from placeproof.data import fingerprint
    from placeproof.options import Options
    from placeproof.report import rendered

    inputs = shared.inputs(arguments, files, None, None, Options.resolve(fetch=fetch), placed=False)
    # A pod is shown once, unless it differs from one cluster to the next.
    pods = {(pod.id, fingerprint(pod.manifest)): pod for given in inputs for pod in given.pods}
    left_out = [gap.unread.note for given in inputs for gap in given.gaps]
    if as_json:
        shared.show_json(rendered.as_json(list(pods.values()), left_out))
    else:
        shared.show(rendered.as_text(list(pods.values()), left_out))
