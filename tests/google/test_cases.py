import json

from tests.support.documents import document, plus, post, var
from tests.support.server import unique

CASES = "integrations.versions.testCases"


def case(expected):
    assertion = {"assertionStrategy": "ASSERT_EQUALS", "parameter": {"key": "n", "value": {"intValue": str(expected)}}}
    return {
        "displayName": "adds",
        "triggerId": "api_trigger/main",
        "testInputParameters": [{"key": "n", "dataType": "INT_VALUE", "defaultValue": {"intValue": "1"}}],
        "testTaskConfigs": [{"taskNumber": "add", "assertions": [assertion]}],
    }


def test_a_drafts_cases_are_kept_and_run(server, v1):
    version = server.upload(unique(), document(plus("add", "n"), variables=[var("n", "INT", "IN_OUT")]))
    parent = version.removeprefix("/v1/")
    name = v1(f"{CASES}.create", parent=parent, testCaseId="a", body=case(2))["name"]
    assert server.http.post(f"{version}/testCases?testCaseId=a", json=case(2)).status_code == 409
    assert server.http.post(f"{version}/testCases", json={"testTaskConfigs": 5}).status_code == 400

    passed = v1(f"{CASES}.executeTest", testCaseName=name, body={})
    assert (passed["testExecutionState"], passed["outputParameters"]) == ("PASSED", {"n": 2})
    failed = v1(f"{CASES}.executeTest", testCaseName=name, body={"inputParameters": {"n": {"intValue": "5"}}})
    assert (failed["testExecutionState"], failed["assertionResults"][0]["failureMessage"]) == (
        "FAILED",
        "n is 6, not 2",
    )

    v1(f"{CASES}.patch", name=name, updateMask="displayName", body={"displayName": "renamed"})
    assert v1(f"{CASES}.get", name=name)["displayName"] == "renamed"
    assert json.loads(v1(f"{CASES}.download", name=name)["content"]) == case(2) | {"displayName": "renamed"}
    v1(f"{CASES}.upload", parent=parent, body={"content": json.dumps(case(3)), "fileFormat": "JSON"})
    results = v1(f"{CASES}.execute", parent=parent, body={})["executeTestCaseResponses"]
    assert sorted(result["testExecutionState"] for result in results) == ["FAILED", "PASSED"]

    v1(f"{CASES}.delete", name=name)
    assert [item["displayName"] for item in v1(f"{CASES}.list", parent=parent)["testCases"]] == ["adds"]
    server.ok("DELETE", version)
    assert server.http.get(f"{version}/testCases").status_code == 404


def test_a_case_on_a_server_does_not_reach_its_loopback(server, service):
    version = server.publish(document(post(service, "call"))).version
    server.ok("POST", f"{version}/testCases?testCaseId=a", {"triggerId": "api_trigger/main"})
    result = server.ok("POST", f"{version}/testCases/a/:executeTest")  # As integrationcli spells it.
    assert (result["testExecutionState"], service.calls) == ("FAILED", [])
