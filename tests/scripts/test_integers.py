import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

ID = 1234567890123456789
EDGES = {"max": 2**63 - 1, "min": -(2**63), "list": [2**53 + 1, -(2**53) - 1, 2**53 - 1, 2**64 - 1], "double": 1e300}


async def test_they_pass_through(js, jsonnet):
    for value in (ID, EDGES):
        assert repr(await js.value("get('v')", v=value)) == repr(value)
        assert await jsonnet.value("f.extVar('v')", v=value) == value


async def test_they_pass_through_json_text(js, jsonnet):
    body = f'{{\n\t"ids": [\n\t\t{ID}]}}'
    assert await js.value("JSON.parse(get('body')).ids[0]", body=body) == ID
    assert await js.value("JSON.stringify(JSON.parse(get('body')))", body=body) == f'{{"ids":[{ID}]}}'
    assert await jsonnet.value("std.parseJson(f.extVar('body')).ids[0]", body=body) == ID


async def test_literals_stay_exact(js, jsonnet):
    assert await js.value(str(ID)) == await jsonnet.value(str(ID)) == ID


@pytest.mark.parametrize("number", [ID, -ID, 2**53 + 1, 2**63 - 1, 987654321987654321])
async def test_they_are_exact_in_text(js, jsonnet, number):
    assert await js.value("[`/a/${get('n')}.json`, get('n').toFixed()]", n=number) == [f"/a/{number}.json", str(number)]
    texts = "local n = f.extVar('n'); ['' + n, '%d' % n, std.manifestJson(n)]"
    assert await jsonnet.value(texts, n=number) == 3 * [str(number)]


async def test_they_are_exact_after_a_dash(js):
    assert await js.value("['order-' + get('n'), 'order -' + get('n')]", n=ID) == [f"order-{ID}", f"order -{ID}"]


async def test_digits_that_were_always_text_are_left_alone(js, jsonnet):
    assert await js.value("get('s').slice(0, -3) + '800'", s=str(ID)) == "1234567890123456800"
    body = f"[{2**53}, {2**53 + 1}]"
    assert await js.value("get('body')", body=body) == await jsonnet.value("f.extVar('body')", body=body) == body


async def test_javascript_keeps_neighbours_apart(js):
    ids = [ID, ID + 1, 2**53, 2**53 + 1, 5]
    text = str(ids).replace(" ", "")
    assert await js.value("get('ids').reverse()", ids=ids) == ids[::-1]
    assert await js.value("JSON.stringify(get('ids'))", ids=ids) == text
    assert await js.value("JSON.parse(get('text'), (_, item) => item)", text=text) == ids
    assert "cannot tell apart" in await js.error(js.value("Number(get('ids')[0])", ids=ids))


@pytest.mark.parametrize("ids", [[ID, ID + 1], [2**53, 2**53 + 1]])
@pytest.mark.parametrize("expression", ["f.extVar('ids')[1]", "std.toString(f.extVar('ids'))"])
async def test_jsonnet_refuses_to_guess_between_neighbours(jsonnet, ids, expression):
    assert f"may be {ids[0]} or {ids[1]}" in await jsonnet.error(jsonnet.value(expression, ids=ids))


async def test_neighbours_that_are_not_read_or_not_written_do_no_harm(jsonnet):
    assert await jsonnet.value("f.extVar('a')", a=ID, b=ID + 1) == ID
    assert await jsonnet.value("f.length(f.extVar('ids'))", ids=[ID, ID + 1]) == 2


async def test_bigint_arithmetic_is_exact(js):
    expression = "[BigInt(get('n')) + 1n, String(BigInt(get('n')) + 11n), typeof get('n')]"
    assert await js.value(expression, n=ID) == [ID + 1, str(ID + 11), "number"]


async def test_ordinary_arithmetic_works_as_with_doubles(js):
    assert await js.value("[Math.floor(get('n') / 1e6), 2 ** 60, 0.1 + 0.2]", n=ID) == [ID // 10**6, 2**60, 0.1 + 0.2]


async def test_a_computed_big_number_brings_a_warning(jsonnet):
    result = await jsonnet.run("{n: f.extVar('n') + 1000}", n=ID)
    assert result.writes == {"n": int(float(ID) + 1000)} and "may be rounded" in result.log[0]
