"""What the pages say where a cost leaves something out, or may hold something twice."""

from sessions_app.jobs.repricing import catch_up
from sessions_app.models import Price, Request, Session
from tests.pages.test_access import signed_in
from tests.support import event, reading
from tests.support.ledger import request


def page(user, path):
    return signed_in(user).get(path).text


def test_an_unpriced_model_marks_every_total_and_leads_to_prices(api, admin, member):
    api.send(request("a", 10**6, model="gpt-4o", output=0), request("b", model="<ours>"))
    for path in ("/", "/usage/", Session.objects.get().get_absolute_url()):
        assert "≥ $2.50" in page(admin, path), path
    assert 'See <a href="/prices/">' in page(admin, "/usage/")
    assert "/admin/sessions_app/price/add/?model=%3Cours%3E" in page(admin, "/prices/")
    assert "ours" not in page(member, "/prices/")
    assert api.get("/usage")["cost_lower_bound"]

    Price.objects.create(model="<ours>", input=0, output=0)
    assert "history is 0% repriced" in page(admin, "/usage/")
    assert catch_up(60)
    assert "≥" not in page(admin, "/usage/")
    assert "repriced" not in page(admin, "/usage/")
    assert "All the usage that you can see has a price" in page(admin, "/prices/")


def test_the_page_and_doctor_warn_of_calls_that_may_count_twice(server, api, admin):
    api.send(request("r", 4_999, "files"))
    assert "twice" not in server.run("doctor").stdout
    usage = {"input": 4_999, "output": 1}
    api.send(reading(5_000, session="tap"), event("state", "tap", state="idle", usage=usage))

    path = Session.objects.get(name="tap").get_absolute_url()
    assert "May be counted twice" in page(admin, path)
    assert f"Keep one source for that agent. See {server.url}{path}" in server.run("doctor").stdout


def test_verify_notices_a_cost_that_its_price_does_not_give(server, api):
    api.send(request("a", model="gpt-4o"))
    assert catch_up(60)
    Request.objects.update(model="gpt-4o-mini")
    result = server.run("verify")
    assert (result.returncode, "cost of 1 requests, as 'a'" in result.stdout) == (1, True)
