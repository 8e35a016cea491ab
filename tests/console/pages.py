"""Using the pages as a person does: read the text, follow a link, send the form that was shown."""

from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from refunds.models import Order
from sagas.models import Saga


class Page(HTMLParser):
    def __init__(self, response, url):
        super().__init__()
        self.url, self.status, self.context = url, response.status_code, response.context
        self.html = response.content.decode()
        self.words, self.links, self.hidden, self.tags, self.inside = [], [], {}, set(), set()
        self.feed(self.html)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        self.inside.add(tag)
        if "main" in self.inside and tag == "a":
            self.links.append([urljoin(self.url, attrs["href"]), ""])
        if "main" in self.inside and attrs.get("type") == "hidden":
            self.hidden[attrs["name"]] = attrs.get("value", "")

    def handle_endtag(self, tag):
        self.inside.discard(tag)

    def handle_data(self, data):
        if "main" in self.inside:
            self.words.append(data)
            if "a" in self.inside:
                self.links[-1][1] += " ".join(data.split())

    def link(self, label):
        return next(url for url, text in self.links if text.startswith(label))

    def offers(self, label):
        return any(text == label for _, text in self.links)


@dataclass
class Person:
    user: User
    client: Client

    def open(self, url):
        return self._page(self.client.get(url, follow=True), url)

    def post(self, url, **fields):
        return self._page(self.client.post(url, fields, follow=True), url)

    def follow(self, page, label):
        return self.open(page.link(label))

    def send(self, page, **fields):
        return self.post(page.url, **page.hidden | {"reason": "a test"} | fields)

    def saga(self, subject="IZM-1"):
        pk = Saga.objects.filter(subject=subject).latest("pk").pk
        return self.open(reverse("admin:sagas_saga_change", args=[pk]))

    def order(self, order_id="IZM-1"):
        pk = Order.objects.get(order_id=order_id).pk
        return self.open(reverse("admin:refunds_order_change", args=[pk]))

    def decide(self, act, decision="approve"):
        return self.post(reverse("admin:decide", args=[act.pk]), decision=decision)

    def _page(self, response, url):
        for target, _ in response.redirect_chain:
            url = urljoin(url, target)
        return Page(response, url)
