import pytest
import pytest_asyncio

from activities.scripts import Script, ScriptPool
from headrace.errors import TaskError
from headrace.expressions import references

SYSTEM = {
    references.EXECUTION_ID: "execution-1",
    references.INTEGRATION_NAME: "orders",
    references.REGION: "moon-west1",
    references.PROJECT_ID: "shop",
}


class Engine:
    def __init__(self, pool, language, frame):
        self.pool, self.language, self.frame = pool, language, frame

    async def whole(self, source, **variables):
        return await self.pool.run(Script(self.language, source, SYSTEM | variables, "version-7", 7))

    async def run(self, body, /, **variables):
        """Run a body that is framed on its own first line, so that line numbers stay as they are."""
        return await self.whole(self.frame.replace("BODY", body), **variables)

    async def value(self, expression, **variables):
        if self.language == "javascript":
            body = f"const get = event.getParameter; event.setParameter('out', {expression});"
        else:
            body = f"{{out: {expression}}}"
        return (await self.run(body, **variables)).writes["out"]

    async def error(self, attempt):
        with pytest.raises(TaskError) as caught:
            await attempt
        assert caught.value.code == 400, caught.value.message
        return caught.value.message


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_pool():
    async with ScriptPool(60, 1024) as pool:
        yield pool


@pytest.fixture
def js(shared_pool):
    return Engine(shared_pool, "javascript", "function executeScript(event) { BODY\n}")


@pytest.fixture
def jsonnet(shared_pool):
    return Engine(shared_pool, "jsonnet", 'local f = import "functions"; BODY')
