from playwright.sync_api import expect

from tests.console.pages import PHONE, follow, press
from tests.support.server import Server

BACKGROUND = "getComputedStyle(document.body).backgroundColor"


def test_the_theme_follows_the_system_until_one_is_chosen(visit, server):
    light, dark = (visit(server, "/", color_scheme=scheme) for scheme in ("light", "dark"))
    assert light.evaluate(BACKGROUND) != dark.evaluate(BACKGROUND)
    press(light, "Light or dark")
    follow(light, "Approvals")
    expect(light.get_by_role("heading", level=1)).to_have_text("Approvals")
    assert light.evaluate(BACKGROUND) == dark.evaluate(BACKGROUND)


def test_each_page_of_a_new_server_says_what_comes_next_and_fits_a_phone(visit, tmp_path):
    hints = {
        "integrations": "Drop an export above",
        "executions": "Choose an integration",
        "approvals": "shows here by itself",
        "operations": "Mend its cause and revive it",
        **{f"operations/{name}": "headrace apply" for name in ("groups", "recipes", "connections")},
    }
    with Server(tmp_path) as server:
        page = visit(server, "/", **PHONE)
        for path, hint in hints.items():
            page.goto(f"/console/{path}")
            expect(page.locator(".empty")).to_contain_text(hint)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.close()
