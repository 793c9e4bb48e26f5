"""The official MCP client solves recorded faults through the tools alone. Build the program first: `cargo build`."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[2]
MOST_BYTES = 60_000


async def solve(archive):
    """Reads the overview, the first root cause in full, the chain of causes that it suggests, and a cited line."""
    server = StdioServerParameters(command=str(ROOT / "target/debug/mustread"), args=["mcp", str(archive), "--no-cache"])
    replies = []
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            replies.append(result.content[0].text)
            return replies[-1]

        assert {"analyze", "why", "show"} <= {tool.name for tool in (await client.list_tools()).tools}
        assert (await client.call_tool("why", {"thing": "pod/web"})).is_error
        overview = await call("analyze")
        detail = await call("analyze", id=re.search(r"## Root cause: .*\(id `(.+?)`\)", overview)[1])
        asked = re.search(r"`mustread why (\S+?)(?: -n (\S+))?`", detail)
        chain = await call("why", object=asked[1], **({"namespace": asked[2]} if asked[2] else {}))
        citation, quoted = re.search(r"Evidence: `(.+?)` `+ ?(.+?) ?`+\n", overview).groups()
        assert max(quoted.split("…"), key=len)[-40:] in await call("show", path=citation, context=0)
    return detail, chain, sum(len(reply.encode()) for reply in replies)


@pytest.mark.parametrize(
    ("name", "guilty"),
    [("drain-blocked-1.34.3", "budget"), ("webhook-cert-expired-1.34.3", "webhook"), ("node-notready-1.34.3", "node")],
)
def test_a_client_reaches_the_injected_fault(name, guilty):
    recording = ROOT / "testdata/lab" / name
    detail, chain, size = asyncio.run(solve(recording / "must-gather.tar.gz"))
    truth = json.loads((recording / "truth.json").read_text())["faults"][0]
    assert truth[guilty] in detail.splitlines()[1], detail
    assert "is broken" in chain
    assert size < MOST_BYTES
