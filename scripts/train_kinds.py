"""Trains the model that tells a page's kind, and writes `extract/kinds/model.json`.

    python scripts/train_kinds.py FOLDER...

Each folder has saved pages or captures, and a `pages.tsv` with the columns file, url and kind. A third of the hosts is
set aside, and the figures are for a model that has not seen them. The model that is written then learns from all.
It needs scikit-learn.
"""

import csv
import json
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from plain_pages import plain_pages
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from render_extract.extract.kinds.features import features_of
from render_extract.extract.kinds.model import MODEL_PATH, Model, confident_kind
from render_extract.extract.model.capture import Capture, Response
from render_extract.extract.page import document_of
from render_extract.extract.urls.origins import host_of
from render_extract.extract.view import read_document
from render_extract.extract.visible.reading import read_visible
from render_extract.extract.visible.state import literal_state, products_in
from render_extract.extract.visible.text import PageText

# What the model is not taught to tell apart. Ingredients and steps make a recipe, and opening hours a business.
SAME_AS = {"recipe": "article", "business": "other"}
PLAIN_PAGES_PER_KIND = 120
MIN_HOSTS_WITH_FEATURE = 4
MAX_WEIGHT_OF_HOST = 8  # For each kind, in pages. Otherwise one site's theme would be learned by heart.
MIN_KEPT_WEIGHT = 0.02
REGULARISATION = 1.0
# The readers' own findings count for more than one word, of which a page has hundreds.
SCALE_OF_GROUP = {
    "prose": 0.3,
    "class": 0.35,
    "label": 0.4,
    "title": 0.5,
    "count": 0.5,
    "heading": 0.7,
    "markup": 1.5,
    "url": 2,
    "sign": 2,
}


class Example(NamedTuple):
    """One labelled page."""

    host: str
    kind: str
    features: set[str]
    source: str = ""


def read_example(page: tuple[str, bytes, str, str]) -> Example:
    """Return the example for a page's URL, content, kind and source. The content is HTML or a capture."""
    url, content, kind, source = page
    is_capture = content.startswith(b"{")
    capture = Capture.loads(content) if is_capture else Capture(url, response=Response(url, 200, {}, content))
    assert capture.response is not None

    document = document_of(capture.response, url)
    view = read_document(document, extras=())
    text = PageText.of(capture.rendered.visible) if capture.rendered else document.text
    shown = read_visible(text, view.head, products_in(literal_state(document.scripts, only_priced=True)), url)
    host = host_of(url).removeprefix("www.")
    return Example(host, SAME_AS.get(kind, kind), features_of(shown, view, url, document.html), source)


def labelled_pages(folders: list[Path]) -> Iterator[tuple[str, bytes, str, str]]:
    """Yield each page for `read_example`. A home page may be of any kind, and is left out."""
    for folder in folders:
        with open(folder / "pages.tsv", encoding="utf-8") as manifest:
            for row in csv.DictReader(manifest, delimiter="\t"):
                if row["kind"] != "home":
                    yield row["url"], (folder / row["file"]).read_bytes(), row["kind"], folder.name
    for url, html, kind in plain_pages(PLAIN_PAGES_PER_KIND):
        yield url, html.encode(), kind, "plain"


def is_set_aside(example: Example) -> bool:
    """Return whether a page's host is one of the third that is kept for measuring."""
    return zlib.crc32(example.host.encode()) % 3 == 0


def without(features: set[str], *groups: str) -> set[str]:
    """Return the features that are in none of these groups."""
    return {feature for feature in features if feature.partition(":")[0] not in groups}


def variations(example: Example, chance: random.Random) -> list[set[str]]:
    """Return a page's features as they are, and as on a site with no markup, plain URLs or meaningless classes."""
    return [
        example.features,
        without(example.features, "markup"),
        without(example.features, "markup", "url"),
        without(
            example.features, *chance.choice([("markup", "class"), ("class", "url"), ("label", "title", "heading")])
        ),
    ]


def scale_of(feature: str) -> float:
    """Return the value that a feature has in training. The weights are multiplied by it afterwards."""
    return SCALE_OF_GROUP.get(feature.partition(":")[0], 1)


def train(examples: list[Example]) -> Model:
    """Fit a logistic regression to the examples."""
    hosts_by_feature = defaultdict(set)
    for example in examples:
        for feature in example.features:
            hosts_by_feature[feature].add(example.host)
    scales = {name: scale_of(name) for name, hosts in hosts_by_feature.items() if len(hosts) >= MIN_HOSTS_WITH_FEATURE}

    chance = random.Random(0)
    page_counts = Counter((example.host, example.kind) for example in examples)
    rows, kinds, weights = [], [], []
    for example in examples:
        versions = variations(example, chance)
        for features in versions:
            rows.append({feature: scales[feature] for feature in features if feature in scales})
            kinds.append(example.kind)
            weights.append(min(1, MAX_WEIGHT_OF_HOST / page_counts[example.host, example.kind]) / len(versions))

    vectorizer = DictVectorizer()
    regression = LogisticRegression(C=REGULARISATION, max_iter=500, tol=1e-3)
    regression.fit(vectorizer.fit_transform(rows), kinds, sample_weight=weights)

    kept = {}
    for feature, coefficients in zip(vectorizer.feature_names_, regression.coef_.T, strict=True):
        scaled = [round(float(coefficient) * scales[feature], 2) for coefficient in coefficients]
        if max(map(abs, scaled)) >= MIN_KEPT_WEIGHT:
            kept[feature] = scaled
    bias = [round(float(value), 3) for value in regression.intercept_]
    return Model([str(kind) for kind in regression.classes_], bias, kept)


def print_figures(model: Model, examples: list[Example]) -> None:
    """Print how many pages of each kind the model knows without their markup, and how often it is wrong."""
    pairs: Counter[tuple[str, str | None]] = Counter()
    for example in examples:
        pairs[example.kind, confident_kind(model.chances(without(example.features, "markup")))] += 1

    for kind, total in sorted(Counter(example.kind for example in examples).items()):
        answers = {said: number for (truth, said), number in pairs.most_common() if truth == kind}
        print(f"{kind}: {pairs[kind, kind]} of {total} known. All answers: {answers}")


def write_model(model: Model) -> None:
    """Write the model as JSON, with a line for each feature."""
    lines = [f"{json.dumps(name, ensure_ascii=False)}:{json.dumps(row)}" for name, row in model.weights.items()]
    weights = re.sub(r"(?<=\d), ", ",", ",\n".join(lines))
    start = json.dumps({"kinds": model.kinds, "bias": model.bias})[:-1]
    MODEL_PATH.write_text(f'{start}, "weights": {{\n{weights}\n}}}}\n', "utf-8")


def main() -> None:
    """Measure on the hosts that are set aside, and then train on all and write the model."""
    with ProcessPoolExecutor() as pool:
        examples = list(pool.map(read_example, labelled_pages([Path(name) for name in sys.argv[1:]]), chunksize=20))

    model = train([example for example in examples if not is_set_aside(example)])
    for source in sorted({example.source for example in examples}):
        set_aside = [example for example in examples if example.source == source and is_set_aside(example)]
        if set_aside:
            print(f"\n{source}, hosts set aside")
            print_figures(model, set_aside)
    write_model(train(examples))


if __name__ == "__main__":
    main()
