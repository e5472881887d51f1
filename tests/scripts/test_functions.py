import hashlib
import time
import uuid

import pytest

from activities.scripts.function_names import FUNCTION_NAMES

pytestmark = pytest.mark.asyncio(loop_scope="module")

RESULTS = {
    "[std.base64Decode('R3LDvMOfZQ=='), f.base64Decode('YQ'), std.decodeUTF8([195, 188])]": ["Grüße", "a", "ü"],
    "[f.avg(arr=[1, 2]), f.sum(arr=[1, 2]), f.maxArray(arr=[1, 2]), f.minArray(arr=[2, 1])]": [1.5, 3, 2, 1],
    "[f.contains(arr=[1], elem=1), f.remove(arr=[1, 2, 1], elem=1)]": [True, [2, 1]],
    "f.removeAt(arr=[1, 2, 3], index=1)": [1, 3],
    "f.groupBy([1, 2, 3], function(n) n % 2)": {"0": [2], "1": [1, 3]},
    "[f.zip([[1, 2], ['a']]), f.zip([])]": [[[1, "a"], [2, None]], []],
    "f.unzip([[1, 'a'], [2, 'b']])": [[1, 2], ["a", "b"]],
    "[f.xor(a=true, b=false), f.xnor(a=true, b=false)]": [True, False],
    "[f.sha1(str='a'), f.sha256(str='a'), f.sha512(str='a'), f.sha3(str='a')]": [
        hashlib.new(name, b"a").hexdigest() for name in ("sha1", "sha256", "sha512", "sha3_512")
    ],
    "f.objectRemoveKey(obj={a: 1, b: 2}, key='a')": {"b": 2},
    "[f.isDecimal(num=1.5), f.isInteger(num=1.5), f.isEven(num=2), f.isOdd(num=2)]": [True, False, True, False],
    "[f.round(input=2.5), f.round(-2.5)]": [3, -3],
    "[f.equalsIgnoreCase(str1='a', str2='A'), f.isEmpty(str=''), f.trim(str=' a ')]": [True, True, "a"],
    "[f.type(value=1), f.length(value='ab'), f.has(object={a: 1}, field='a')]": ["number", 2, True],
    "[f.get({a:: 1}, 'a'), f.get(object={a:: 1}, field='a', default=2, includeHidden=false)]": [1, 2],
    "f.map(f.isLeapYear, [1900, 2000, 2023, 2024])": [False, True, False, True],
    "[f.match('é1 \\u0000b22', '([^ ])[0-9]+'), f.match('a', 'b')]": [["é1", "b22"], []],
    "f.resolveJsonPath({a: [{b: 1}]}, '$.a[0].b')": 1,
    "f.resolveJsonPath({a: 1}, '$.b')": None,
    "f.resolveJsonPath({a: [{b: 1}, {b: 2}]}, '$.a[?(@.b > 1)].b')": [2],
    "[f.resolveJsonPath({a: {b: 1}}, path) for path in ['$..b', 'a.b', '$.c[*]']]": [[1], 1, []],
    "[f.getExecutionId(), f.getIntegrationName(), f.getProjectId()]": ["execution-1", "orders", "shop"],
    "[f.getIntegrationRegion(), f.getIntegrationVersionId()]": ["moon-west1", "version-7"],
    "f.getIntegrationVersionNumber()": 7,
    # Dates
    "f.dateFormat(1709618828.25, 'YYYY-MM-DDTHH:mm:ss.SSSZ')": "2024-03-05T06:07:08.250+00:00",
    "f.dateFormat(1709618828250, 'YY M D H m s SSS')": "24 3 5 6 7 8 250",
    "f.dateFormat('1709618828', 'ddd D MMM [at] h A ZZ', 'America/Los_Angeles')": "Mon 4 Mar at 10 PM -0800",
    "f.dateFormat('5 March 2024', 'E', 'Europe/Paris', 'D MMMM YYYY')": "1709593200",
    "f.dateFormat('2024-03-05T23:00Z', 'dddd hh a', 'Asia/Tokyo', 'YYYY-MM-DDTHH:mmZ')": "Wednesday 08 am",
    "f.dateFormat('10:20:30.1234567Z', 'HH:mm:ss.SSSSSS', 'UTC', 'HH:mm:ss.SSSZ')": "10:20:30.123456",
    "f.dateFormat('10:20:30,999999999+05', 'HH:mm:ss.SS', 'UTC', 'HH:mm:ss,SSSSSSSSSZ')": "05:20:30.99",
    "f.dateFormat('10:20:30.5-0330', 'HH:mm:ss.SSS', 'UTC', 'HH:mm:ss.SZ')": "13:50:30.500",
    "f.dateFormat(2024, 'YY', current_format='YYYY')": "24",
    # CSV
    "f.parseCsvWithHeader('\\ufeffa,b\\r\\n1,\"x,\\ny\"\\r\\n\\r\\n2')": [
        {"a": "1", "b": "x,\ny"},
        {"a": "2", "b": ""},
    ],
    "[f.parseCsvWithHeader('a;a\\n1;2', ';', true), f.parseCsvWithHeader('')]": [[{"a": "2"}], []],
    "f.parseCsvWithHeader('a,a\\n1,1\\n,2')": [{"a": "1"}, {"a": "2"}],
    "f.parseCsvWithHeader('a,a\\n1,2', overwrite_duplicate_headers=false)": [{"a": "1", "a__1": "2"}],
    "f.manifestCsv([{a: 19.99, b: 'x,y'}, {a: true, c: 1}])": 'a,b,c\n19.99,"x,y",\ntrue,,1\n',
    "f.manifestCsv([{a: '1,5', b: 'x;y'}], delimiter=';')": 'a;b\n1,5;"x;y"\n',
    "[f.manifestCsv([{a: 1, b: 2}], ['b', 'a']), f.manifestCsv([])]": ["b,a\n2,1\n", ""],
    # XML
    "f.parseXml('<a id=\"1\"> <b>x<!-- c -->y</b> <b/> <c><![CDATA[<]]></c> </a>', format='badgerfish')": {
        "a": {"@id": "1", "b": [{"$": "xy"}, {}], "c": {"$": "<"}}
    },
    'f.parseXml(\'<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>\')': {"a": {"$": "é"}},
    "f.parseXml('<!DOCTYPE a [<!ENTITY e \"x\">]><a>&e;</a>')": {"a": {"$": "x"}},
    'f.parseXml(\'<a xmlns="urn:a" xmlns:p="urn:p"><p:b p:c="1"/></a>\')': {
        "a": {"@xmlns": {"$": "urn:a", "p": "urn:p"}, "p:b": {"@p:c": "1", "@xmlns": {"$": "urn:a", "p": "urn:p"}}}
    },
    "f.manifestXml({a: {'@id': 1, b: [{'$': '<'}, true], c: {}}})": '<a id="1"><b>&lt;</b><b>true</b><c/></a>',
    "f.manifestXml({a: {b: 'x'}}, indent_output=true)": "<a>\n  <b>x</b>\n</a>\n",
    "f.manifestXml(['a', {id: 1}, 'x', ['z'], 'y', ['b', 2]], 'jsonml')": '<a id="1">x<z/>y<b>2</b></a>',
}

ERRORS = {
    "f.removeAt([1], 1)": "index 1 is outside an array of length 1",
    "f.zip([1])": "each element must be of type array, not number",
    "f.match('a', '(?=a)')": "match: the pattern is not valid RE2",
    "f.resolveJsonPath({}, '$[')": "resolveJsonPath: ",
    "f.dateFormat(0, 'yyyy')": '"yyyy" is none of YYYY',
    "f.dateFormat(0, 'YYYY', 'Mars/Base')": '"Mars/Base" is not a time zone',
    "f.dateFormat('May', 'YYYY')": "give its pattern as current_format",
    "f.dateFormat('May', 'E', 'UTC', 'YYYY')": '"May" is not a date of the form "YYYY"',
    "f.parseCsvWithHeader('a,a\\n1,2')": 'several columns named "a"',
    "f.parseCsvWithHeader('a\\n1,2')": "line 2 of the CSV has 2 fields, its header 1",
    "f.manifestCsv([1])": "each row must be an object, not 1",
    "std.base64Decode('Y2Fm6Q==')": "not text in the charset UTF-8",
    "f.base64Decode('Y2Fm6Q==')": "use base64DecodeBytes",
    "std.decodeUTF8([255])": "the byte 0xFF",
    "f.parseXml('<a>')": "parseXml: Premature end of data",
    "f.parseXml('<a/>', 'jsonml')": 'format must be "badgerfish"',
    "f.manifestXml({a: 1, b: 2})": "one member, the root element",
    "f.manifestXml({'p:a': 1})": 'prefix of "p:a" is not declared',
    "f.manifestXml({a: {b: [['x', 'y']]}})": '"b" is an array of arrays',
    "f.manifestXml({'a b': 1})": "Invalid tag name",
}


def stylesheet(template, top=""):
    return f"""<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
        xmlns:exsl="http://exslt.org/common" extension-element-prefixes="exsl">
        {top}<xsl:output method="text"/><xsl:template match="/">{template}</xsl:template></xsl:stylesheet>"""


@pytest.mark.parametrize(("expression", "expected"), RESULTS.items(), ids=range(len(RESULTS)))
async def test_results(jsonnet, expression, expected):
    assert await jsonnet.value(expression) == expected


@pytest.mark.parametrize(("expression", "expected"), ERRORS.items())
async def test_errors(jsonnet, expression, expected):
    message = await jsonnet.error(jsonnet.value(f"\n{expression}"))
    assert message.startswith("line 2: ") and expected in message


async def test_the_list_of_names_is_the_library(jsonnet):
    assert {name for name in await jsonnet.value("std.objectFieldsAll(f)") if name[0].isalpha()} == FUNCTION_NAMES


async def test_clock_and_chance(jsonnet):
    before = time.time_ns() // 1_000_000
    now, first, second, number = await jsonnet.value("[f.nowInMillis(), f.uuid(), f.uuid(), f.randomNumber(5, 6)]")
    assert before <= now <= time.time() * 1000 and 5 <= number <= 6
    assert first != second and uuid.UUID(first).version == 4


async def test_namespaces_survive_a_round_trip(jsonnet):
    xml = '<a xmlns="urn:a" xmlns:p="urn:p" xml:lang="en"><p:b p:c="1">x</p:b></a>'
    assert await jsonnet.value("f.manifestXml(f.parseXml(f.extVar('xml')))", xml=xml) == xml


async def test_xslt(jsonnet):
    xsl = stylesheet('é<xsl:value-of select="sum(//b)"/>')
    assert await jsonnet.value("f.xsltTransform('<a><b>1</b><b>2</b></a>', f.extVar('xsl'))", xsl=xsl) == "é3"


@pytest.mark.parametrize(
    ("template", "top"),
    [
        ("""<xsl:value-of select="document('FOLDER/private.xsl')"/>""", ""),
        ('<exsl:document href="FOLDER/written" method="text">x</exsl:document>', ""),
        ("", '<xsl:include href="FOLDER/private.xsl"/>'),
        ("", '<xsl:import href="file://FOLDER/private.xsl"/>'),
    ],
)
async def test_xslt_cannot_touch_files(jsonnet, tmp_path, template, top):
    (tmp_path / "private.xsl").write_text(stylesheet("secret"))
    xsl = stylesheet(template, top).replace("FOLDER", str(tmp_path))
    message = await jsonnet.error(jsonnet.value("f.xsltTransform('<a/>', f.extVar('xsl'))", xsl=xsl))
    assert "denied" in message or "no access to files" in message
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY e SYSTEM "FOLDER/text">]', 'SYSTEM "FOLDER/dtd"', '[<!ENTITY % p SYSTEM "FOLDER/dtd"> %p;]'],
)
async def test_entities_cannot_read_files(jsonnet, tmp_path, doctype):
    (tmp_path / "text").write_text("secret")
    (tmp_path / "dtd").write_text('<!ENTITY e "secret">')
    xml = f"<!DOCTYPE a {doctype}><a>&e;</a>".replace("FOLDER", str(tmp_path))
    message = await jsonnet.error(jsonnet.value("f.parseXml(f.extVar('xml'))", xml=xml))
    assert "not defined" in message and "secret" not in message
