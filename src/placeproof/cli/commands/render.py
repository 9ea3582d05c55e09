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
    from placeproof.model.remarks import distinct
    from placeproof.options import Options
    from placeproof.report import rendered

    worlds = shared.worlds(arguments, files, None, None, Options.resolve(fetch=fetch), placed=False)
    # A pod is shown once, unless it differs from one cluster to the next.
    pods = {(pod.id, fingerprint(pod.manifest)): pod for world in worlds for pod in world.pods}
    left_out = distinct(own for world in worlds for own in world.cluster.remarks if own.scope)
    if as_json:
        shared.show_json(rendered.as_json(list(pods.values()), left_out))
    else:
        shared.show(rendered.as_text(list(pods.values()), left_out))
