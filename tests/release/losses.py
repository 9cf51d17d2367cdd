"""What a program written against one interface would miss in another. Additions are no loss."""

UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


def lost_calls(old, new):
    """Both map a command or a function to its parameters, as `surface` describes them."""
    for path, before in old.items():
        if path not in new:
            yield f"{path} is gone"
            continue
        unclaimed = list(new[path])
        for parameter in before:
            label = f"{path}: {'/'.join(parameter['names']) or 'an argument'}"
            if parameter["positional"]:
                now = next((each for each in unclaimed if each["positional"]), None)
            else:
                now = next((e for e in unclaimed if parameter["names"][0] in e["names"]), None)
            if now is None or not set(parameter["names"]) <= set(now["names"]):
                yield f"{label} is gone, or has moved"
                continue
            unclaimed.remove(now)
            if parameter["default"] not in (None, now["default"]):
                yield f"{label} has another default"
            if now["choices"] and not set(parameter["choices"] or [None]) <= set(now["choices"]):
                yield f"{label} has fewer choices"
        yield from (f"{path} now needs {e['names']}" for e in unclaimed if e["default"] is None)


class OpenApi:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def losses(self):
        # A generated client names its classes after the schemas.
        names = self.old["components"]["schemas"].keys() - self.new["components"]["schemas"].keys()
        yield from (f"schema {name} is gone" for name in sorted(names))
        for path, operations in self.old["paths"].items():
            for method, old in operations.items():
                route = f"{method.upper()} {path}"
                if new := self.new["paths"].get(path, {}).get(method):
                    yield from (f"{route}: {loss}" for loss in self._operation(old, new))
                else:
                    yield f"{route} is gone"

    def _operation(self, old, new):
        if old["operationId"] != new["operationId"]:
            yield "it has another operationId"
        was_open, is_open = not old["x-roles"], not new["x-roles"]
        if not is_open and (was_open or not set(old["x-roles"]) <= set(new["x-roles"])):
            yield "fewer roles may call it"
        yield from self._schema(_parameters(old), _parameters(new), "parameters", sent=True)
        yield from self._content(old.get("requestBody", {}), new.get("requestBody", {}), "body")
        for status, reply in old["responses"].items():
            if status in new["responses"]:
                yield from self._content(reply, new["responses"][status], status)
            else:
                yield f"status {status} is gone"

    def _content(self, old, new, where):
        for kind, before in old.get("content", {}).items():
            if (now := new.get("content", {}).get(kind)) is None:
                yield f"{where} lacks {kind}"
            else:
                schemas = before.get("schema", {}), now.get("schema", {})
                yield from self._schema(*schemas, where, sent=where == "body")

    def _schema(self, old, new, where, sent):
        """Each form that could be sent is still taken. Each form that can come back was known."""
        if sent and old.get("default") != new.get("default"):
            yield f"{where} has another default"
        olds, news = _forms(old, self.old), _forms(new, self.new)
        if sent:
            attempts = [[self._form(o, n, where, sent) for n in news] for o in olds]
        else:
            attempts = [[self._form(o, n, where, sent) for o in olds] for n in news]
        for pairings in attempts:
            yield from min(map(list, pairings), key=len)

    def _form(self, old, new, where, sent):
        for fact in ("type", "format", "pattern"):
            if (new if sent else old).get(fact) not in (None, (old if sent else new).get(fact)):
                yield f"{where} has another {fact}"
                return
        if "enum" in new and (gone := set(old.get("enum", ["any"] * sent)) - set(new["enum"])):
            yield f"{where} lacks {sorted(gone)}"
        if sent:
            tighter = [k for k in UPPER_LIMITS if k in new and new[k] < old.get(k, float("inf"))]
            tighter += [k for k in LOWER_LIMITS if k in new and new[k] > old.get(k, -float("inf"))]
            yield from (f"{where} has a tighter {limit}" for limit in tighter)
        before, now = set(old.get("required", ())), set(new.get("required", ()))
        for name in sorted(now - before if sent else before - now):
            yield f"{where}.{name} {'is now needed' if sent else 'may now be absent'}"
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._schema(schema, new["properties"][name], f"{where}.{name}", sent)
            else:
                yield f"{where}.{name} is gone"
        for part in ("items", "additionalProperties"):
            if isinstance(old.get(part), dict):
                now = new[part] if isinstance(new.get(part), dict) else {}
                yield from self._schema(old[part], now, f"{where}[]", sent)


def _parameters(operation):
    """As the schema of one object."""
    named = {f"{each['in']}.{each['name']}": each for each in operation.get("parameters", ())}
    return {
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each["required"]],
    }


def _forms(schema, document):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _forms(document["components"]["schemas"][name], document)
    options = schema.get("anyOf") or schema.get("oneOf")
    return [form for each in options for form in _forms(each, document)] if options else [schema]
