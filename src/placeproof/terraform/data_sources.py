"""The data sources that only read a file or split YAML, as expressions that need no provider."""

from __future__ import annotations

from placeproof.terraform.hcl import Block


def as_expression(block: Block) -> str:
    """Return an expression for a data source's attributes, or "" if only its provider can give them."""
    arguments = {name: f"({expression.text}\n)" for name, expression in block.attributes.items()}
    data_type = block.labels[0]
    if data_type == "local_file" and "filename" in arguments:
        return f"{{ content = file({arguments['filename']}) }}"
    if data_type == "kubectl_file_documents" and "content" in arguments:
        return _documents(f"[{arguments['content']}]")
    if data_type == "kubectl_path_documents" and "pattern" in arguments and "sensitive_vars" not in arguments:
        read = 'templatefile(join("/", [dirname(pattern), name]), ' + arguments.get("vars", "{}") + ")"
        if block.literal("disable_template") == "true":
            read = 'file(join("/", [dirname(pattern), name]))'
        # Only the file's own name may be a glob. One in a folder's name makes regex fail, and all is unknown.
        names = 'fileset(regex("^[^*?]*$", dirname(pattern)), basename(pattern))'
        return _documents(f"[for pattern in [{arguments['pattern']}] : [for name in {names} : {read}]][0]")
    return ""


def _documents(texts: str) -> str:
    parts = f'flatten([for text in {texts} : split("\\n---", text)])'
    documents = f'[for part in {parts} : part if length(regexall("(?m)^[a-z]", part)) > 0]'
    manifests = "{ for index, part in parts : tostring(index) => part }"
    return f"[for parts in [{documents}] : {{ documents = parts, manifests = {manifests} }}][0]"
