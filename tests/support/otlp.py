TRACE = "ab" * 16
NANOS = 1_767_225_600 * 10**9


def attributes(values):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def span(number, parent=0, trace=TRACE, **values):
    """Double underscores in a name stand for dots."""
    named = {name.replace("__", "."): value for name, value in values.items()}
    ids = {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" * bool(parent),
    }
    return {
        **ids,
        "name": "step",
        "endTimeUnixNano": str(NANOS + number * 10**9),
        "attributes": attributes(named),
    }


def call(number, parent=0, tokens=100, kind="chat", **values):
    usage = {"gen_ai__usage__input_tokens": tokens, "gen_ai__usage__output_tokens": 5}
    return span(number, parent, gen_ai__operation__name=kind, **usage, **values)


def traces(*spans, resource=None):
    origin = {"attributes": attributes(resource or {})}
    return {"resourceSpans": [{"resource": origin, "scopeSpans": [{"spans": spans}]}]}


def logs(*records, nanos=NANOS):
    entries = [
        {"timeUnixNano": nanos + n, "body": {"stringValue": body}, "attributes": attributes(values)}
        for n, (body, values) in enumerate(records)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": entries}]}]}


def post(api, path="/v1/traces", headers=None, **body):
    return api.http.post(api.url + path, headers=headers, **body)
