import copy
import dataclasses
import itertools
import json
import pickle

import extruct
import pytest
from hypothesis import given, strategies as st
from selectolax.lexbor import LexborHTMLParser
from support import KETTLE, ld

from render_extract import LimitError, View, parse, read_html
from render_extract.common.encodings import as_utf8, decode
from render_extract.extract.model.exact_json import dumps
from render_extract.extract.model.items import walk
from render_extract.extract.model.tree import TEXT_HOLDER_SELECTOR, holds_text

SCHEMA = "https://schema.org/"


def data(html):
    return [item.data for item in read_html(html, "https://shop.example.com/p/").items]


@pytest.mark.parametrize(
    "written",
    [
        {"@context": {"@vocab": SCHEMA}, "@type": "Product", "name": "A"},
        {"@context": [SCHEMA, {"title": "name", "kind": "@type"}], "kind": "Product", "title": "A"},
        {"@context": {"s": "http://schema.org/", "title": {"@id": "s:name"}}, "@type": "s:Product", "title": "A"},
        {"@context": SCHEMA, "type": "Product", "name": {"@value": "A", "@language": "en"}},
        {"@type": [f"{SCHEMA}Product"], f"{SCHEMA}name": {"@list": ["A"]}},
        [[{"@context": SCHEMA, "@graph": [{"@graph": {"@type": "Product", "name": "A"}}]}]],
    ],
)
def test_json_ld_shapes(written):
    assert data(f"<script type=application/ld+json>{json.dumps(written)}</script>") == [
        {"@type": "Product", "name": "A"}
    ]


def test_another_vocabulary_keeps_its_names():
    assert data(ld({"@context": {"@vocab": "https://x.example/"}, "@type": "Product"})) == [
        {"@type": "https://x.example/Product"}
    ]


def test_references_resolve_across_spellings_and_into_nested_nodes():
    view = read_html(
        ld(
            {**KETTLE, "brand": {"@id": "#b"}},
            {"@type": "WebSite", "publisher": {"@id": "https://a.example/#b", "name": "Hearth"}},
        ),
        "https://a.example/",
    )
    assert view.find("Product")[0]["brand.name"] == ["Hearth"]


IDS = st.sampled_from(["#a", "#b", "#c", "_:d", "http://localhost/page#a"])
WEBS = st.recursive(
    st.fixed_dictionaries({"@id": IDS}, optional={"name": st.sampled_from("xyz")}),
    lambda inner: st.fixed_dictionaries(
        {"@type": st.sampled_from(["Product", "Offer"]), "offers": inner, "hasVariant": st.lists(inner, max_size=3)},
        optional={"@id": IDS},
    ),
    max_leaves=10,
)


@given(st.lists(WEBS, max_size=4))
def test_any_web_of_ids_is_written_once_and_loses_nothing(nodes):
    def names(tops):
        pairs = ((node.get("@id", "")[-1:], node.get("name", "")) for top in tops for _, node in walk(top))
        return {(key, name) for key, written in pairs for name in written}

    items = [item.data for item in read_html(ld(*nodes)).items]
    ids = [node["@id"][-1] for item in items for _, node in walk(item) if "@id" in node]
    assert len(ids) == len(set(ids))
    assert names(items) == names(nodes)


def test_a_dense_web_stays_small():
    web = [
        {"@type": "Product", "@id": f"#{n}", "isRelatedTo": [{"@id": f"#{m}"} for m in range(60)]} for n in range(60)
    ]
    view = read_html(source := ld({"@graph": web}))
    assert len(view.find("Product")[0][".".join(["isRelatedTo"] * 30)]) == 3600
    assert len(dumps(view)) < 3 * len(source)


def test_merging_cannot_nest_without_end():
    chain = [{"@id": "#0", "name": "top"}] + [
        {"about": {"@id": f"#{n}", "knows": {"@id": f"#{n + 1}", "name": "x"}}} for n in range(2000)
    ]
    assert dumps(read_html(ld({"@graph": chain})).items).count('"name"') == 2001


def test_microdata_values():
    assert data(
        '<div itemscope itemtype="https://schema.org/Event" itemid="#e"><time itemprop=startDate datetime=2026-01-02>Friday</time>'
        '<b itemprop="name alternateName"> Fair <script>1</script></b><a itemprop=url href="http://[bad">x</a><data itemprop=n value=3>x</data>'
    ) == [
        {
            "@type": "Event",
            "@id": "https://shop.example.com/p/#e",
            "startDate": "2026-01-02",
            "name": "Fair",
            "alternateName": "Fair",
            "url": "http://[bad",
            "n": "3",
        }
    ]


def test_microdata_shares_an_itemref_and_survives_a_cycle():
    shared = "<p itemscope itemref=b></p><p itemscope itemref=b></p><p id=b itemprop=brand itemscope><b itemprop=name>H</b></p>"
    first, second = (item["brand"] for item in data(shared))
    assert (first["name"], second) == ("H", {"@id": first["@id"]})
    assert data("<p id=a itemprop=x itemscope itemref=b></p><p id=b itemprop=y itemscope itemref=a></p>") == [{"y": {}}]


@pytest.mark.parametrize(
    "html",
    [
        "<div itemscope>" + '<div itemprop="a b" itemscope>' * 40,
        "<div>" * 40_000,
        " " * (50 * 2**20 + 1),
    ],
    ids=["multiplying", "deep", "large"],
)
def test_limits(html):
    with pytest.raises(LimitError):
        read_html(html)


def test_rdfa_agrees_with_extruct():
    html = """<html><body><div vocab="https://schema.org/" typeof="Product" resource="#p"><h1 property="name">Kettle</h1>
        <img property="image" src="k.jpg"><div rel="offers"><p typeof="Offer" about="#o"><b property="price" content="9">£9</b></p></div>
        <p prefix="s: https://schema.org/" property="s:brand" typeof="s:Brand" resource="#b"><a property="s:url" href="/b">B</a></p></div>"""
    oracle = extruct.extract(html, "https://shop.example.com/p/", syntaxes=["rdfa"])["rdfa"]
    expected = {
        (node["@id"], name.removeprefix(SCHEMA), value.get("@value", value.get("@id")))
        for node in oracle
        for name, values in node.items()
        if name.startswith(SCHEMA)
        for value in values
    }
    nodes = [node for item in data(html) for _, node in walk(item)]
    got = {
        (node["@id"], name, value["@id"] if isinstance(value, dict) else value)
        for node in nodes
        for name, value in node.items()
        if name[0] != "@"
    }
    assert got == expected
    assert len(got) == 6


def test_rdfa_as_drupal_writes_an_author():
    html = '<p typeof=schema:Article><b rel=schema:author><a about=/ann typeof=schema:Person property=schema:name datatype="">Ann</a>'
    assert data(html)[0]["author"] == {"@type": "Person", "@id": "https://shop.example.com/ann", "name": "Ann"}


def test_open_graph_ties_details_to_their_image():
    tags = [
        ("og:image", "a"),
        ("og:image:width", "1"),
        ("og:image", "b"),
        ("og:image:url", "c"),
        ("OG:Image:Width", "3"),
    ]
    view = read_html("".join(f"<meta property={key} content={value}>" for key, value in tags))
    assert view.media == {"og:image": [{"url": "a", "width": "1"}, {"url": "b"}, {"url": "c", "width": "3"}]}


def test_head_ignores_a_drawings_title_and_a_canonical_in_the_body():
    head = read_html(
        "<p><svg><title>Icon</title></svg><link rel=canonical href=/a><meta name=robots content=noindex>"
    ).head
    assert (head.title, head.canonical, head.robots) == (None, None, "noindex")


def test_extras_come_on_request():
    html = '<meta name="DC.title" content="Kettles"><div class="h-card"><b class="p-name">Hearth</b></div>'
    extras = read_html(html, extras=("microformats", "dublincore")).extras
    assert extras["microformats"][0]["properties"]["name"] == ["Hearth"]
    assert extras["dublincore"][0]["elements"][0]["content"] == "Kettles"
    assert read_html(html).extras == {}


def test_a_meta_tag_is_no_title_or_canonical_and_a_second_hreflang_link_is_kept():
    links = "".join(f"<link rel=alternate hreflang=de href=https://shop.example/{name}>" for name in "ab")
    head = read_html(f"<meta name=title content=T><meta name=canonical content=/c>{links}").head
    assert (head.title, head.canonical, head.repeats) == (None, None, {"hreflang de": ["https://shop.example/b"]})


def test_an_rdfa_property_cannot_pass_for_a_keyword():
    page = f"<p vocab={SCHEMA} typeof=Product><b property=name>A</b><b property=@id>1</b><b property=@id>2</b>"
    assert [each["name"] for each in data(page) if "@id" not in each] == ["A"]


def test_the_whole_rdfa_graph_is_an_extra():
    page = '<p about="#a" property="http://purl.org/dc/terms/title">Untyped</p>'
    view = read_html(page, extras=["rdfa"])
    assert (view.items, view.extras["rdfa"][0]["http://purl.org/dc/terms/title"]) == ([], [{"@value": "Untyped"}])


def test_a_quoted_block_with_a_number_out_of_range_gives_no_item():
    assert read_html('<script type="application/ld+json">"[1e99999999999999999999999]"</script>').items == []


def test_the_parser_and_the_browser_keep_the_text_of_the_same_elements():
    names = ["itemprop", "itemscope", "content", "property", "typeof", "about", "datatype", "rel"]
    for tag, *is_given in itertools.product(["p", "script", "title"], *[[False, True]] * len(names)):
        attributes = dict.fromkeys(itertools.compress(names, is_given), "x")
        node = LexborHTMLParser(f"<body><{tag} {' '.join(attributes)}></{tag}>").css_first(tag)
        assert holds_text(tag, attributes) == node.css_matches(TEXT_HOLDER_SELECTOR), attributes


@pytest.mark.parametrize("use", [repr, copy.deepcopy, dataclasses.asdict, View.to_dict, lambda view: pickle.loads(pickle.dumps(view))])  # fmt: skip
def test_a_view_whose_records_are_made_on_first_use_is_like_any_other(use):
    page = ld(KETTLE)
    assert use(read_html(page)) == use(parse(page).raw)
    assert not hasattr(read_html(page), "prodcuts")


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"<meta charset=utf-8>\xff", b"<meta charset=windows-1252>"])
def test_bytes_are_read_as_their_text_is(start):
    body = start + "<p itemscope itemtype=https://schema.org/Thing><b itemprop=name>Größe".encode() + b"\xc3</b>" * (b"\xff" in start)  # fmt: skip
    assert read_html(body) == read_html(decode(body))


PIECES_OF_A_BODY = [
    b"<p>",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\x1b$B",
    b"\xe2\x82",
    b"\xac",
    b"\xed\xa0\x80",
    "é".encode(),
]


@given(
    st.lists(st.sampled_from(PIECES_OF_A_BODY), max_size=5).map(b"".join),
    st.sampled_from([None, "text/html; charset=utf-8", "text/html; charset=shift_jis"]),
)
def test_the_parser_gets_the_same_text_whether_or_not_a_body_is_decoded(body, content_type):
    assert as_utf8(body, content_type) == decode(body, content_type).encode()
