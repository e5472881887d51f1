"""XML to JSON and back, and XSLT. No document can make these read a file or use the network."""

from typing import Any, NoReturn

from lxml import etree

from headrace.expressions.values import json_text, quote

Element = etree._Element
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_XSLT_NAMESPACE = "http://www.w3.org/1999/XSL/Transform"


class _Refusal(etree.Resolver):
    """XSLT's access control does not cover xsl:include and xsl:import, which come here."""

    def resolve(self, system_url: str | None, *_: object) -> NoReturn:
        raise ValueError(f"cannot load {quote(system_url)}: a template has no access to files or the network")


def _read(text: str) -> Element:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True, huge_tree=True)
    parser.resolvers.add(_Refusal())
    return etree.fromstring(text.lstrip("\ufeff \t\r\n").encode(), parser)


def transform(xml: str, xsl: str) -> str:
    stylesheet = _read(xsl)
    for output in stylesheet.iterfind(f"{{{_XSLT_NAMESPACE}}}output[@method='text']"):
        output.attrib.pop("encoding", "")  # What that lacks would be written as &#8364;, which plain text cannot undo.
    return str(etree.XSLT(stylesheet, access_control=etree.XSLTAccessControl.DENY_ALL)(_read(xml)))


def parse(xml: str, convention: str) -> dict[str, Any]:
    if convention.lower() != "badgerfish":
        raise ValueError(f'format must be "badgerfish", not {quote(convention)}')
    root = _read(xml)
    return {_element_name(root): _to_badgerfish(root)}


def _to_badgerfish(element: Element) -> dict[str, Any]:
    members: dict[str, Any] = {f"@{_attribute_name(element, name)}": text for name, text in element.attrib.items()}
    if element.nsmap:
        members["@xmlns"] = {prefix or "$": uri for prefix, uri in element.nsmap.items()}
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren(etree.Element):
        children.setdefault(_element_name(child), []).append(_to_badgerfish(child))
    text = (element.text or "") + "".join(child.tail or "" for child in element)
    if text.strip() if children else text:
        members["$"] = text
    return members | {name: items if len(items) > 1 else items[0] for name, items in children.items()}


def _element_name(element: Element) -> str:
    name = etree.QName(element).localname
    return f"{element.prefix}:{name}" if element.prefix else name


def _attribute_name(element: Element, expanded: str) -> str:
    name = etree.QName(expanded)
    prefixes = {uri: prefix for prefix, uri in element.nsmap.items() if prefix} | {_XML_NAMESPACE: "xml"}
    return f"{prefixes[name.namespace]}:{name.localname}" if name.namespace else name.localname


def manifest(value: Any, convention: str, indent: bool) -> str:
    if convention.lower() == "badgerfish":
        if not isinstance(value, dict) or len(value) != 1 or isinstance(next(iter(value.values())), list):
            raise ValueError("json must be an object with one member, the root element")
        value = _to_jsonml(*value.popitem())
    elif convention.lower() != "jsonml":
        raise ValueError(f'format must be "badgerfish" or "jsonml", not {quote(convention)}')
    return etree.tostring(_build(value, None), encoding="unicode", pretty_print=bool(indent))


def _to_jsonml(name: str, content: Any) -> list[Any]:
    if isinstance(content, list):
        raise ValueError(f"{quote(name)} is an array of arrays, which XML has no form for; put each in an object")
    if not isinstance(content, dict):
        return [name, content]
    attributes: dict[str, Any] = {}
    children: list[Any] = []
    for key, value in content.items():
        if key == "@xmlns" and isinstance(value, dict):
            attributes |= {"xmlns" if prefix == "$" else f"xmlns:{prefix}": uri for prefix, uri in value.items()}
        elif key.startswith("@"):
            attributes[key[1:]] = value
        elif key == "$":
            children.append(_text(value))
        else:
            children += [_to_jsonml(key, item) for item in (value if isinstance(value, list) else [value])]
    return [name, attributes, *children]


def _build(jsonml: Any, parent: Element | None) -> Element:
    if not (isinstance(jsonml, list) and jsonml and isinstance(jsonml[0], str)):
        raise ValueError(f"an element must be an array that starts with its name, not {quote(jsonml)}")
    name, *children = jsonml
    attributes = children.pop(0) if children and isinstance(children[0], dict) else {}
    declarations = [key for key in attributes if key.partition(":")[0] == "xmlns"]
    declared = {key.partition(":")[2] or None: attributes.pop(key) for key in declarations}
    namespaces = {"xml": _XML_NAMESPACE, **(parent.nsmap if parent is not None else {}), **declared}

    tag = _expand(name, namespaces)
    element = etree.Element(tag, nsmap=declared) if parent is None else etree.SubElement(parent, tag, nsmap=declared)
    for key, value in attributes.items():
        element.set(_expand(key, namespaces) if ":" in key else key, _text(value))
    last = None
    for child in children:
        if isinstance(child, (list, dict)):
            last = _build(child, element)
        elif last is None:
            element.text = (element.text or "") + _text(child) or None
        else:
            last.tail = (last.tail or "") + _text(child) or None
    return element


def _expand(name: str, namespaces: dict[str | None, str]) -> str:
    prefix, _, local = name.rpartition(":")
    if prefix and prefix not in namespaces:
        raise ValueError(f"the namespace prefix of {quote(name)} is not declared")
    uri = namespaces.get(prefix or None)
    return f"{{{uri}}}{local}" if uri else local


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json_text(value)
